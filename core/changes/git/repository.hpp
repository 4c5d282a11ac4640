#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/base/text.hpp"
#include "core/sys/files.hpp"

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

// Finding what a command has left that git would obey outside the sandbox.

struct RiskyRepository {
  bool is_new_repository = false;  // else its hooks or its config have changed
  std::string path;
  Strings causes;  // the hooks and keys with which it can run programs
};

// The active hooks and the settings beyond the harmless ones.
Strings ways_to_run_programs(const std::string& git_dir);

// Among the repositories below WORKSPACE and the submodules of COMMON_DIR. Directories whose entries have
// changed are always searched, and the others for as long as BUDGET lasts.
std::vector<RiskyRepository> find_risky_repositories(const std::string& workspace,
                                                     const std::string& common_dir, FileTime since,
                                                     std::chrono::microseconds budget);

}  // namespace sbx::git
