#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands/hook/settings_file.hpp"
#include "core/base/error.hpp"
#include "core/sys/caller.hpp"
#include "policy/tools/agent_hooks.hpp"

namespace sbx {

// One command of sbx's among an agent's hooks.
struct HookEntry {
  std::string event;
  std::size_t group = 0, index = 0;  // where it stands in the event's list
  Json settings;                     // as a group that holds nothing else
};

// The user's or a project's settings of one agent. All of these throw for a file that cannot be parsed.
struct HookSite {
  HookSite(const AgentHook& its_agent, const Caller& its_caller, std::string its_project);

  // The words by which the hook is called, from the program on. Empty if it is not installed.
  Strings installed_words() const;
  // Whether the hook is there as WORDS would be installed, for every tool.
  bool is_intact(const Strings& words) const;
  std::vector<HookEntry> entries() const;

  // What makes WORDS the hook, or removes it if they are empty.
  SettingsEdits edits_for(const Strings& words) const;

  const AgentHook& agent;
  const Caller& caller;
  std::string project;  // empty for the user's
  std::string file;
};

}  // namespace sbx
