#pragma once

#include "core/model/sandbox_spec.hpp"
#include "policy/sandbox/home_paths.hpp"
#include "policy/tools/agents.hpp"

namespace sbx {

struct ViewOptions {
  Origin workspace_origin;   // whether a flag chose the workspace
  bool may_overlay = false;  // or else only the overlays that policy asks for are in the view
  bool is_shell = false;
  const tools::Agent* agent = nullptr;  // that the command is
};

// Resolves a policy against this machine as it is now. Throws where the command would have nowhere to start.
SandboxSpec describe_sandbox(const Strings& argv, const Policy& policy, const Caller& caller,
                             const HomePaths& home, const Place& place, const ViewOptions& options);

}  // namespace sbx
