#pragma once

#include "core/model/policy.hpp"

// An agent under `sbx agent` may have sbx as its hook or its MCP server too, and so start sbx inside sbx.
namespace sbx::config {

// A file, and not a variable, since agents drop variables, and take others from a project's .env.
inline constexpr const char* agent_mark = "/.sbx/agent";

bool is_inside_agent();

// The outer run confines, judges and records each command, by the same files and profile. So this one makes
// no sandbox and asks nobody. What else it restricts cannot be enforced, and so still refuses the run.
void leave_to_outer_run(Policy& policy);

}  // namespace sbx::config
