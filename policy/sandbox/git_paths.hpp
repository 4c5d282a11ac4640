#pragma once

#include "core/changes/git/repository.hpp"
#include "policy/sandbox/home_paths.hpp"
#include "policy/sandbox/view_builder.hpp"

namespace sbx {

// For a linked worktree or a submodule: the repository outside the workspace, with the workspace's access.
void grant_repository(ViewBuilder& view, const git::Repository& repository, const std::string& workspace,
                      Access access);

// Shows git's user and system settings without credentials, and protects all that could make git run a
// program outside the sandbox later. Grants must have been added first.
void add_git_paths(ViewBuilder& view, const std::optional<git::Repository>& repository, const Caller& caller,
                   const Place& place, const HomePaths& home);

}  // namespace sbx
