#pragma once

#include <string>

#include "cli/arguments/command.hpp"
#include "core/model/policy.hpp"
#include "core/model/sandbox_spec.hpp"
#include "core/sys/caller.hpp"
#include "policy/tools/agent_hooks.hpp"

namespace sbx {

// The place and the policy that an agent's calls get, as the wrapped `sbx run` will find them.
struct HookContext {
  // For an agent that was started in PROJECT. Throws if the policy is not valid.
  HookContext(const AgentHook& agent, Caller its_caller, Arguments given, const std::string& project);

  SandboxSpec describe_sandbox() const;

  Caller caller;
  Arguments options;  // for `sbx run`
  Place place;
  Policy policy;
};

}  // namespace sbx
