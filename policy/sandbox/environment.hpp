#pragma once

#include "core/model/policy.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// The caller's variables that the built-in allowlist or the policy lets through, and those that the policy
// sets.
Environment allowed_environment(const Environment& callers, const Policy& policy);

}  // namespace sbx
