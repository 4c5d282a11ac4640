#pragma once

#include <string>
#include <string_view>

#include "cli/arguments/command.hpp"
#include "core/base/text.hpp"
#include "policy/tools/agent_hooks.hpp"

namespace sbx {

// The text by which an agent's shell calls sbx.

// The policy options that a hook takes.
std::vector<Option> hook_policy_options();

// Those of them that ARGUMENTS has, as words.
Strings hook_option_words(const Arguments& arguments);

// In quotes that every agent's own reader of shell text knows.
std::string plainly_quoted(const Strings& words);

std::string path_of_own_program();

// How each wrapped command starts.
Strings wrapper_start(const AgentHook& agent, const std::string& program);

// Turns the model's scripts into calls of `sbx run`, for one session of an agent.
struct ScriptWrapper {
  const AgentHook& agent;
  Arguments options;  // with the workspace and the profile
  std::string session;
  std::string cd_directory;  // for the file that tells where a script has ended; empty if cd is not to last

  std::string wrap(const std::string& script) const;
  // What SCRIPT runs if it is just a call of `sbx run`, else SCRIPT. Throws if that has options of its own.
  std::string unwrap(const std::string& script) const;
};

}  // namespace sbx
