#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/json.hpp"
#include "core/base/text.hpp"
#include "core/sys/caller.hpp"
#include "policy/tools/agent_hooks.hpp"

namespace sbx {

// Whether an agent that is started in a place would run its commands through sbx.
struct HookHealth {
  std::string_view agent;
  bool is_found = false;  // its program or its settings
  Strings files;          // those that have the hook
  std::vector<Error> problems;

  // "not-installed", "active" or "skipped".
  std::string_view state() const;
  std::string as_text() const;
  Json as_json() const;
};

bool is_agent_found(const AgentHook& agent, const Caller& caller);

// Throws nothing.
HookHealth health_of_hook(const AgentHook& agent, const Caller& caller, const Place& place);

}  // namespace sbx
