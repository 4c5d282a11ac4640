#pragma once

#include <functional>
#include "core/changes/git/carry_over.hpp"
#include "core/model/backend.hpp"
#include "core/model/events.hpp"
#include "core/sys/files.hpp"

namespace sbx {

// Something that a run has done to a file that programs outside the sandbox obey.
struct FileAlert {
  std::string action;  // for the log
  std::string path;
  Strings keys;
  std::string warning;  // empty for what is only recorded
};

// For git's config at PATH.
std::vector<FileAlert> alerts_for(const git::Merge& merge, const std::string& path, const FileView& files);
// The repositories below the workspace that are new since then, or that have gained ways to run programs.
std::vector<FileAlert> alerts_for_repositories(const std::string& workspace, FileTime since,
                                               std::chrono::microseconds budget);

// Finds, when a run ends, what its sandbox could not prevent, and carries git's plain settings over.
class ChangeInspector {
 public:
  explicit ChangeInspector(const SandboxSpec& spec) : spec_(spec) {}

  // Tells of a path that was written, but has its old content.
  std::function<bool(const std::string&)> is_left_alike;

  void note_exec(const ExecCall& call);
  // Unless the workspace was held. With HAS_GAPS, protected paths themselves may have changed. ALERTS are
  // those so far, whose paths need no other.
  std::vector<FileAlert> inspect(const Completion& completion, bool has_gaps, bool is_confined,
                                 std::vector<FileAlert> alerts) const;

 private:
  void look_at_protected(std::vector<FileAlert>& alerts, bool has_gaps) const;

  bool has_changed(const std::string& path) const;

  const SandboxSpec& spec_;
  FileTime started_ = next_file_time();
  bool has_started_others_ = false;
  bool may_have_made_repository_ = false;
};

}  // namespace sbx
