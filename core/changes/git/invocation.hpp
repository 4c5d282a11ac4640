#pragma once

#include "core/model/sandbox_spec.hpp"

namespace sbx::git {

// A call of git, as far as its arguments tell.
struct Invocation {
  // The subcommand stays empty for any other program.
  explicit Invocation(const ExecCall& call);

  std::string directory, subcommand;
  Strings arguments;  // the subcommand's
};

// Why CALL would leave the repository half changed in this sandbox, and the cure: git records a worktree
// before it makes it, and empties one before it finds the records protected.
std::optional<std::string> objection_to(const ExecCall& call, const SandboxSpec& spec);

}  // namespace sbx::git
