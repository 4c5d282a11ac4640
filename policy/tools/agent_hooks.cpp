#include "policy/tools/agent_hooks.hpp"

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"

namespace sbx {
namespace {

constexpr AgentHook agent_hook_table[] = {
    {.name = "claude",
     .settings = {.variable = "CLAUDE_CONFIG_DIR",
                  .below_home = ".claude",
                  .user_file = "settings.json",
                  .project_file = ".claude/settings.json",
                  .before = "PreToolUse",
                  .after = "PostToolUse",
                  .writing_tools = "Write|Edit|MultiEdit|NotebookEdit",
                  .other_files = ".claude/settings.local.json /etc/claude-code/managed-settings.json",
                  .defeated_by = "/disableAllHooks=true /allowManagedHooksOnly=true"},
     .payload = {.project_variable = "CLAUDE_PROJECT_DIR"},
     .answer = {.allows = AgentHook::Allows::by_default},
     .expects_cd_to_last = true,
     .own_variables = "CLAUDE* ANTHROPIC_* AI_AGENT",
     .own_to_read = "@/CLAUDE.md @/skills @/plugins @/commands @/agents @/rules @/projects/*/*/tool-results "
                    "/tmp/claude-*/*/*/tasks",
     .own_to_write = "@/plans @/projects/*/memory /tmp/claude-*/*/*/scratchpad"},
    {.name = "codex",
     .settings = {.variable = "CODEX_HOME",
                  .below_home = ".codex",
                  .user_file = "hooks.json",
                  .project_file = ".codex/hooks.json",
                  .before = "PreToolUse",
                  .after = "PostToolUse",
                  .writing_tools = "apply_patch",
                  .trust = AgentHook::Trust::digest},
     .answer = {.allows = AgentHook::Allows::always},
     .env_program = "/usr/bin/env",
     .own_variables = "CODEX_* GH_PAGER"},
    {.name = "gemini",
     .settings = {.variable = "GEMINI_CLI_HOME",
                  .below_variable = ".gemini",
                  .below_home = ".gemini",
                  .user_file = "settings.json",
                  .project_file = ".gemini/settings.json",
                  .before = "BeforeTool",
                  .after = "AfterTool",
                  .writing_tools = "write_file|replace",
                  .timeout = 600'000,
                  .trust = AgentHook::Trust::folder,
                  .other_files = "/etc/gemini-cli/settings.json",
                  .defeated_by = "/hooksConfig/enabled=false"},
     .answer = {.decision = "/decision", .reason = "/reason", .input = "/hookSpecificOutput/tool_input"},
     .own_variables = "GEMINI_* GOOGLE_GEMINI_* GIT_* GH_* GCM_* SSH_ASKPASS",
     .own_to_read = "@/GEMINI.md @/skills @/extensions @/tmp/*/tool-outputs",
     .own_to_write = "@/tmp/*/plans @/tmp/*/*/plans @/tmp/*/memory"},
    {.name = "opencode",
     .settings = {.variable = "XDG_CONFIG_HOME",
                  .below_variable = "opencode",
                  .below_home = ".config/opencode",
                  .user_file = "plugins/sbx.js",
                  .project_file = ".opencode/plugins/sbx.js",
                  .layout = AgentHook::Layout::plugin},
     .payload = {.session = "sessionID", .tool = "tool", .input = "args", .call = "callID"},
     .answer = {.event = "", .decision = "/decision", .reason = "/reason", .input = "/args"},
     .own_variables = "OPENCODE*",
     .own_to_read = "@/AGENTS.md @/skill @/skills ~/.local/share/opencode/tool-output",
     .own_to_write = "~/.local/share/opencode/plans"},
    {.name = "copilot",
     .settings = {.variable = "COPILOT_HOME",
                  .below_home = ".copilot",
                  .user_file = "hooks/sbx.json",
                  .project_file = ".github/hooks/sbx.json",
                  .layout = AgentHook::Layout::flat,
                  .before = "preToolUse",
                  .after = "postToolUse",
                  .timeout_field = "timeoutSec",
                  .trust = AgentHook::Trust::folder_for_projects_hooks,
                  .other_files = "@/settings.json @/config.json .github/copilot/settings.json "
                                 ".github/copilot/settings.local.json",
                  .defeated_by = "/disableAllHooks=true"},
     .payload = {.session = "sessionId", .tool = "toolName", .input = "toolArgs"},
     .answer = {.event = "",
                .decision = "/permissionDecision",
                .reason = "/permissionDecisionReason",
                .input = "/modifiedArgs"},
     .own_variables = "COPILOT_* GCM_* GIT_CONFIG_*",
     .own_to_read = "@/skills /tmp/*copilot-tool-output-*",
     .own_to_write = "@/session-state/*/plan.md @/session-state/*/files"},
};

}  // namespace

std::string AgentHook::directory(const Caller& caller) const {
  const std::string moved = caller.variable(settings.variable);
  return moved.starts_with('/') ? absolute_path(cat("./", settings.below_variable), moved)
                                : join_path(caller.home, settings.below_home);
}

Strings AgentHook::paths(std::string_view list, const Caller& caller, const std::string& workspace) const {
  Strings found;
  for (const std::string_view entry : split(list, ' ')) {
    found.push_back(entry.starts_with("@/")   ? join_path(directory(caller), entry.substr(2))
                    : entry.starts_with("~/") ? join_path(caller.home, entry.substr(2))
                                              : absolute_path(entry, workspace));
  }
  return found;
}

std::span<const AgentHook> all_agent_hooks() { return agent_hook_table; }

const AgentHook& agent_hook_named(std::string_view name) {
  Strings names;
  for (const AgentHook& agent : agent_hook_table) {
    if (agent.name == name) return agent;
    names.emplace_back(agent.name);
  }
  throw Error(cat("sbx has no hook for ", shell_quote(name)), cat("choose from ", join(names, ", ")));
}

}  // namespace sbx
