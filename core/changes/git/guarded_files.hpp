#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/changes/git/index.hpp"
#include "core/model/sandbox_spec.hpp"

namespace sbx::git {

// To git inside, a denied file that it tracks would look deleted or unreadable, and a protected one would
// stop a checkout half way. So from the first git command to which that matters until the run ends, the index
// marks them skip-worktree.
//
// The marked paths are listed in the state directory, under a shared lock. The last run to leave takes the
// marks back, also those of a run that was killed.
class GuardedFiles {
 public:
  // OBSERVER is told of each index before it is changed.
  GuardedFiles(const SandboxSpec& spec, std::function<void(const std::string&)> observer);

  // While CALL waits. Throws nothing.
  void prepare_for(const ExecCall& call);
  Notices conclude();
  // For a failure that nothing else explains.
  std::optional<Notice> guess() const;

 private:
  // The workspace, or the submodule or other repository in it that holds PATH.
  std::string work_tree_of(std::string_view path) const;
  std::optional<Access> guard_on(const std::string& path) const;
  std::string head() const;
  void set_aside(const std::string& work_tree);
  void list(const std::string& paths);
  // EDIT tells whether it has changed anything.
  void edit_index(const std::string& work_tree, const std::function<bool(Index&)>& edit) const;
  void take_back();

  const SandboxSpec& spec_;
  std::function<void(const std::string&)> observer_;
  std::string list_path_;
  Fd list_;
  bool marks_protected_ = false;
  std::optional<std::string> head_before_checkout_;
  std::map<std::string, std::string> versions_;  // of each work tree's index, when it was last looked at
  std::map<std::string, std::string> hashes_;    // of the guarded files, as they were first seen
  Notices notices_;
};

}  // namespace sbx::git
