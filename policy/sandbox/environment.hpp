#pragma once

#include "core/model/policy.hpp"
#include "core/model/sandbox_spec.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// The caller's variables that the built-in allowlist or the policy lets through, and those that the policy
// sets.
Environment allowed_environment(const Environment& callers, const Policy& policy);

// Whether the policy passes or sets that variable, and whether it forbids it.
bool is_asked_for(const std::string& name, const Policy& policy);
bool is_kept_out(std::string_view name, const Policy& policy);

// Once SPEC has its files: adds the variables of env.base = "usual", and lists those that the command may
// miss.
void add_usual_variables(SandboxSpec& spec, const Policy& policy);

}  // namespace sbx
