#pragma once

#include "policy/sandbox/extras.hpp"
#include "policy/tools/agents.hpp"

namespace sbx {

// The caller's settings, memory files and skills for that agent, and sbx itself for its hooks and servers.
// Throws for settings that cannot be understood, since they may be what restricts the agent.
void add_agent_files(const Extras& extras, SandboxSpec& spec, const tools::Agent& agent);

// Writes the agent's project_file, if only that is missing. If that fails, the agent will say so.
void make_project_file(const tools::Agent& agent, const std::string& workspace);

}  // namespace sbx
