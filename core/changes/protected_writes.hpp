#pragma once

#include <map>
#include <set>

#include "core/base/path.hpp"
#include "core/changes/authorship.hpp"
#include "core/changes/inspector.hpp"

namespace sbx {

// Where the kernel lets the command write a protected path, this keeps what was there before the first write,
// and puts it back when the run ends. Only what the command has named is touched, so the host's own edits
// stay.
class ProtectedWrites {
 public:
  // Unless MOUNTS_HOLD, every protected path inside a writable one is open to the command.
  ProtectedWrites(const SandboxSpec& spec, bool mounts_hold);

  // Before the call goes ahead.
  void note(const FileWrite& write);
  Service& service() { return settler_; }
  // For writes that cannot be seen: from now on, any change to an open path counts as the command's.
  void suspect_all();
  // The same, afterwards, for one path that was not there at the start.
  void suspect_made(const std::string& path);
  // The host has made or replaced PATH, and a mount now covers it or does not.
  void set_open(const std::string& path, bool is_open);
  bool is_suspect(std::string_view path) const;
  // Whether the command has touched PATH, and left it as it was when the run began.
  bool is_left_alike(const std::string& path) const;
  // Leaves the command's version beside each. Throws nothing.
  std::vector<FileAlert> put_back();

 private:
  struct Version {
    mode_t mode = 0;                     // none where there is nothing
    std::optional<std::string> content;  // of a file or a link, unless it cannot be read
    bool operator==(const Version&) const = default;
  };
  using Versions = std::map<std::string, Version, TreeOrder>;
  struct Touch {
    std::string root;       // the protected path that it lies in
    bool is_whole = false;  // all that is in it counts as the command's, named or not
  };

  static void capture(const std::string& path, Versions& versions);
  std::optional<std::string> open_root_of(const std::string& path) const;
  void open_vanished(const std::string& path);
  void note_path(const std::string& path, const FileWrite& write);
  void touch(const std::string& path, const std::string& root, bool is_whole);
  bool is_hosts(const std::string& path, const Touch& touched) const;
  Strings changes_at(const std::string& path, const Touch& touched);
  FileAlert restore(const std::string& root, const Strings& changed);

  const SandboxSpec& spec_;
  std::set<std::string, TreeOrder> open_, covered_;
  std::map<std::string, Touch, TreeOrder> touched_;
  Versions before_;
  const FileTime started_ = next_file_time();
  std::set<std::string> first_seen_unchanged_;
  std::map<std::string, Authorship> named_;
  Settler settler_;
  std::map<std::string, Strings> dropped_keys_;  // of git's configs
  bool suspects_all_ = false;
};

}  // namespace sbx
