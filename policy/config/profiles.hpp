#pragma once

#include <string_view>

#include "policy/config/paths.hpp"
#include "policy/config/statements.hpp"

namespace sbx::config {

inline constexpr std::string_view profile_names[] = {"default",   "readonly", "supervised",
                                                     "untrusted", "ci",       "agent"};

// Templates hold no secrets and are usually tracked, so git would miss them.
inline constexpr std::string_view env_templates[] = {".env.example", ".env.sample", ".env.template",
                                                     ".env.dist"};

// What a step gets for $RUNNER_TEMP, which itself holds the files that steer later steps. Empty without that.
std::string job_directory(const Caller& caller);

// How the profile differs from the defaults.
Statements profile_statements(std::string_view name, const Context& context);

// What the profile restricts, for a file that names it and cannot replace the profile in force. Its scalars
// count as that file's own requests.
Statements profile_restrictions(const Value& profile, const Context& context);

// The action for LEVEL that a profile named by flag holds against the patterns and rules of every file.
Decision held_action(const Policy& policy, Risk level);

}  // namespace sbx::config
