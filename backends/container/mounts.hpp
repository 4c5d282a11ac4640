#pragma once

#include "backends/common/mount_plan.hpp"

namespace sbx::container {

// Turns a plan into an engine's options. An engine mounts only what exists on the host, so masks and
// stand-ins are made in a directory of the run's own.
class Mounts {
 public:
  Mounts(std::string directory, const SandboxSpec& spec) : directory_(std::move(directory)), spec_(spec) {}

  void add(const MountStep& step);
  // An engine leaves what is mounted below a read-only directory writable.
  void add_submounts();
  void bind(const std::string& source, const std::string& target, bool is_writable = false);

  Strings options() const;
  // The private directories, by what holds them.
  Strings in_memory, on_disk;

 private:
  std::string make(const MountStep& step, std::string_view content, mode_t mode);
  void make_mount_point(const MountStep& step) const;
  void add_scratch(const MountStep& step);

  std::string directory_;
  const SandboxSpec& spec_;
  int files_made_ = 0;
  // By target, since an engine takes only one for each.
  std::map<std::string, Strings> options_;
  // The host's directories in which later steps get their mount points and links, by target.
  std::map<std::string, std::string> grounds_;
};

// Whether LINK has a place that sbx can put it in. An engine makes none.
bool can_place(const Link& link, const FileView& files);

}  // namespace sbx::container
