#pragma once

#include "core/model/sandbox_spec.hpp"

namespace sbx {

// Resolves a policy against this machine as it is now. WORKSPACE_ORIGIN tells whether a flag chose the
// workspace. Throws where the command would have nowhere to start.
SandboxSpec describe_sandbox(const Strings& argv, const Policy& policy, const Caller& caller,
                             const Place& place, const Origin& workspace_origin);

}  // namespace sbx
