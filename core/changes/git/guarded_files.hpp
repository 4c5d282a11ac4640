#pragma once

#include <functional>
#include <map>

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
  explicit GuardedFiles(const SandboxSpec& spec);

  // While CALL waits. Throws nothing.
  void prepare_for(const ExecCall& call);
  Notices conclude();
  // For a failure that nothing else explains.
  std::optional<Notice> guess() const;

 private:
  void set_aside(Access access);
  // EDIT tells whether it has changed anything.
  void edit_index(const std::function<bool(Index&)>& edit) const;
  void take_back();

  const SandboxSpec& spec_;
  std::string list_path_;
  Fd list_;
  std::vector<Access> prepared_;
  std::map<std::string, std::string> hashes_;  // of the marked entries, by path
  Notices notices_;
};

}  // namespace sbx::git
