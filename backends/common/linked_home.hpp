#pragma once

#include "backends/common/home_store.hpp"
#include "core/model/backend.hpp"
#include "core/supervisor/launcher.hpp"

namespace sbx {

// For a backend that cannot mount a private home in place: it lies at another path, and shows the real one's
// files through links. Beside it is a scratch directory for the run, under the host's TMPDIR.
class LinkedHome {
 public:
  struct HomeEntry {
    std::string name;  // relative to the home
    bool is_link = true;
    std::string content;  // a link's target, or a file's bytes
  };

  // Points LAUNCH's variables and directory at it.
  LinkedHome(const SandboxSpec& spec, Launch& launch, bool may_be_kept);

  const std::string& path() const { return path_; }
  const std::string& scratch() const { return scratch_; }

  void make() const;
  void remove_scratch() const;

 private:
  const SandboxSpec& spec_;
  std::vector<HomeEntry> entries_;
  std::string scratch_;
  std::optional<HomeStore> kept_;
  std::string path_;
};

// The host's files whose stand-ins leave something out, and which such a backend must therefore hide.
Strings replaced_files(const FileView& files);

void add_gap_of_account(GapList& gaps, const SandboxSpec& spec);

}  // namespace sbx
