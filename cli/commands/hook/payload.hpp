#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "core/base/json.hpp"
#include "policy/tools/agent_hooks.hpp"

namespace sbx {

// One call of a tool, as an agent tells its hook.
struct HookCall {
  std::string session;  // a name for `sbx run --session`
  std::string tool;
  Json input;
  std::string id;         // empty where the agent gives none
  std::string directory;  // absolute
  std::string mode;       // of the agent's permissions
  bool is_over = false;
};

// Throws for text that is nested too deeply to be handled. What is no JSON gives a discarded value.
Json parse_agents_json(std::string_view text, bool takes_comments = false);

// Throws for anything that this agent would not send.
HookCall read_hook_call(const AgentHook& agent, std::string_view payload);

// What to print.
std::string denial_for(const AgentHook& agent, const std::string& reason);
std::string rewrite_for(const AgentHook& agent, const Json& input, bool allows);

}  // namespace sbx
