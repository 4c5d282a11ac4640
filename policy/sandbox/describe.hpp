#pragma once

#include "core/model/sandbox_spec.hpp"
#include "policy/sandbox/home_paths.hpp"

namespace sbx {

// Resolves a policy against this machine as it is now. WORKSPACE_ORIGIN tells whether a flag chose the
// workspace. Throws where the command would have nowhere to start.
SandboxSpec describe_sandbox(const Strings& argv, const Policy& policy, const Caller& caller,
                             const HomePaths& home, const Place& place, const Origin& workspace_origin);

}  // namespace sbx
