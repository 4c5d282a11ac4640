#pragma once

#include <set>

#include "core/broker/run_state.hpp"

namespace sbx::broker {

// Decides what the broker may do with a file for the command: no more than Landlock's rules would allow, and
// nothing with what those cannot hide. Paths are the host's, without links.
class FileRights {
 public:
  // While the standard streams are still open.
  explicit FileRights(const RunState& run);

  // Whether Landlock's RIGHTS are given for the file at PATH, which has that STATUS.
  bool may_open(const std::string& path, const struct stat& status, std::uint64_t rights) const;
  // For an entry to be made, removed or replaced: 0, or the error.
  int objection_to_entry(const std::string& path, bool moves_content = false) const;
  bool is_denied(const std::string& path, const std::optional<struct stat>& status) const;
  // Whether the command may look into the process to whose directory PATH leads, if it is one of /proc.
  bool may_inspect(const std::string& path) const;

  // The command has given a file that name, so no pattern hides it.
  void note_made(const std::string& path);

 private:
  std::uint64_t rights_at(std::string_view path) const;
  void remember(const std::string& path, std::set<FileId>& ids);
  bool has_come_to_match(const std::string& path) const;

  const RunState& run_;
  const FileView& files_;
  std::map<std::string, std::uint64_t, std::less<>> rights_;
  std::map<FileId, std::uint64_t> streams_;
  std::set<std::string, TreeOrder> denied_;
  // A file may have other names, as where the file system ignores case.
  std::set<FileId> denied_ids_, pinned_ids_, made_;
  std::vector<Fd> held_;  // so that no new file gets one of those ids
  bool denies_directories_ = false;
};

}  // namespace sbx::broker
