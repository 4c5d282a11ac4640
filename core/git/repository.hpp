#pragma once

#include <optional>
#include <string>

namespace sbx::git {

struct Repository {
  std::string git_dir;
  std::string common_dir;  // differs from git_dir for a linked worktree
};

// The repository of WORK_TREE. A .git file or link could have been written by a command, so it is
// followed out of the work tree only to a repository that points back.
std::optional<Repository> find_repository(const std::string& work_tree);

// Where a .git directory, link or file leads, whether or not that points back.
std::optional<std::string> git_dir_behind(const std::string& dot_git);

// The work tree that a submodule's repository names in its config.
std::optional<std::string> configured_work_tree(const std::string& git_dir);

}  // namespace sbx::git
