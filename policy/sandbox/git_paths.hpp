#pragma once

#include "core/changes/git/repository.hpp"
#include "policy/sandbox/extras.hpp"
#include "policy/sandbox/home_paths.hpp"
#include "policy/sandbox/view_builder.hpp"

namespace sbx {

// For a linked worktree or a submodule: the repository outside the workspace, with the workspace's access.
void grant_repository(ViewBuilder& view, const git::Repository& repository, const std::string& workspace,
                      Access access);

// Something that git reads, and the commands to which it matters.
struct GitInput {
  std::string path;
  std::string_view what, commands;
};

// Shows git's settings without credentials, and protects all that could make git run a program outside the
// sandbox later. Grants must have been added first. Gives what the repository names, which a command may have
// chosen, and which is therefore shown only where that gives nothing away.
std::vector<GitInput> add_git_paths(const Extras& extras, const std::optional<git::Repository>& repository,
                                    const Caller& caller, SandboxSpec& spec, const Policy& policy,
                                    bool may_overlay);

}  // namespace sbx
