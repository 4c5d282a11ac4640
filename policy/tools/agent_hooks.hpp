#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/base/text.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// How one coding agent calls a hook, and what it obeys. Lists are separated by spaces.
struct AgentHook {
  enum class Layout {
    groups,  // hooks.EVENT is a list of matchers, each with a list of commands
    flat,    // hooks.EVENT is a list of commands
    plugin,  // a script of ours
  };
  // Whether a rewritten command comes with "allow", which skips the agent's own question.
  enum class Allows { never, by_default, always };
  // What the agent wants to see before it runs a hook.
  enum class Trust { none, digest, folder, folder_for_projects_hooks };

  struct Settings {
    // Its directory is $VARIABLE/BELOW_VARIABLE, or else ~/BELOW_HOME.
    std::string_view variable, below_variable, below_home;
    std::string_view user_file, project_file;
    Layout layout = Layout::groups;
    std::string_view before, after;  // the names of the events
    std::string_view writing_tools;  // the matcher of the second
    std::string_view timeout_field = "timeout";
    int timeout = 600;
    Trust trust = Trust::none;
    // Further files that it merges, and the settings in any of them, as POINTER=JSON, that defeat the hook.
    std::string_view other_files, defeated_by;
  };
  // The names of the fields.
  struct Payload {
    std::string_view session = "session_id", tool = "tool_name", input = "tool_input", call = "tool_use_id";
    std::string_view project_variable;  // where "cwd" follows the model's cd
  };
  // JSON pointers.
  struct Answer {
    std::string_view event = "/hookSpecificOutput/hookEventName";
    std::string_view decision = "/hookSpecificOutput/permissionDecision";
    std::string_view reason = "/hookSpecificOutput/permissionDecisionReason";
    std::string_view input = "/hookSpecificOutput/updatedInput";
    Allows allows = Allows::never;
  };

  std::string_view name;  // also its program's
  Settings settings;
  Payload payload;
  Answer answer;
  bool expects_cd_to_last = false;
  // Sets the variable, for one whose rules match no command that starts with an assignment.
  std::string_view env_program;
  std::string_view own_variables;  // patterns for those that it gives every command
  // Patterns for what its file tools need outside a project: skills, long outputs, plans and notes.
  std::string_view own_to_read, own_to_write;

  std::string directory(const Caller& caller) const;
  // The entries of LIST, made absolute: one that starts with "@/" lies in the agent's directory, and a
  // relative one in WORKSPACE.
  Strings paths(std::string_view list, const Caller& caller, const std::string& workspace = "/") const;
};

std::span<const AgentHook> all_agent_hooks();
// Throws if there is none.
const AgentHook& agent_hook_named(std::string_view name);

// In the environment of `sbx run`, the first says that a hook has wrapped the command. The second asks for
// the directory in which the script ends, on the descriptor.
inline constexpr std::string_view hook_variable = "SBX_HOOK", hook_cd_variable = "SBX_HOOK_CD";
inline constexpr int hook_cd_descriptor = 9;

}  // namespace sbx
