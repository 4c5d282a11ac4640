#include "policy/tools/agents.hpp"

#include "core/base/error.hpp"
#include "core/base/escape.hpp"

namespace sbx::tools {
namespace {

constexpr Agent agent_table[] = {
    {.name = "claude",
     .package = "@anthropic-ai/claude-code",
     .hosts = "@anthropic",
     .state = ".claude .claude.json",
     .keys = "ANTHROPIC_API_KEY@api.anthropic.com,$ANTHROPIC_BASE_URL "
             "ANTHROPIC_AUTH_TOKEN@api.anthropic.com,$ANTHROPIC_BASE_URL "
             "CLAUDE_CODE_OAUTH_TOKEN@api.anthropic.com,$ANTHROPIC_BASE_URL",
     .variables = "ANTHROPIC_BASE_URL ANTHROPIC_MODEL ANTHROPIC_DEFAULT_* CLAUDE_CODE_DISABLE_* "
                  "CLAUDE_CODE_MAX_* BASH_DEFAULT_TIMEOUT_MS BASH_MAX_* MAX_THINKING_TOKENS MCP_TIMEOUT "
                  "MCP_TOOL_TIMEOUT ENABLE_TOOL_SEARCH",
     .set_variables = "IS_SANDBOX=1 DISABLE_AUTOUPDATER=1",
     .settings = ".claude/settings.json .claude/keybindings.json "
                 ".claude.json:mcpServers,theme,editorMode",
     .shown = ".claude/CLAUDE.md .claude/rules/* .claude/skills/* .claude/agents/* .claude/commands/* "
              ".claude/output-styles/* .claude/hooks/*",
     .sign_in = ".claude/.credentials.json:claudeAiOauth "
                ".claude.json:oauthAccount,primaryApiKey,hasCompletedOnboarding",
     .unsandboxing_arguments = R"(--settings {"sandbox":{"enabled":false}})"},
    {.name = "codex",
     .package = "@openai/codex",
     .hosts = "@openai",
     .state = ".codex",
     .keys = "OPENAI_API_KEY@api.openai.com,$OPENAI_BASE_URL CODEX_API_KEY@api.openai.com,$OPENAI_BASE_URL",
     .variables = "OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT",
     .settings = ".codex/config.toml .codex/hooks.json",
     .shown = ".codex/AGENTS*.md .codex/prompts/* .codex/rules/* .codex/skills/[!.]* .agents/skills/*",
     .sign_in = ".codex/auth.json:auth_mode,OPENAI_API_KEY,tokens,last_refresh",
     .unsandboxing_arguments = "-c sandbox_mode=danger-full-access",
     .sandboxing_options = "-s --sandbox --full-auto --approve-for-me"},
    {.name = "gemini",
     .package = "@google/gemini-cli",
     .hosts = "@gemini",
     .state = ".gemini",
     .keys = "GEMINI_API_KEY@generativelanguage.googleapis.com,$GOOGLE_GEMINI_BASE_URL",
     .variables = "GOOGLE_GEMINI_BASE_URL GOOGLE_CLOUD_PROJECT GEMINI_MODEL GEMINI_CLI_TRUST_WORKSPACE",
     .set_variables = "GEMINI_SANDBOX=false NO_BROWSER=true",
     .settings = ".gemini/settings.json .gemini/trustedFolders.json",
     .shown = ".gemini/GEMINI.md .gemini/commands/* .gemini/skills/* .gemini/agents/* .gemini/policies/* "
              ".gemini/hooks/* .agents/skills/*",
     .sign_in = ".gemini/oauth_creds.json:access_token,refresh_token,id_token,token_type,scope,expiry_date "
                ".gemini/google_accounts.json:active,old",
     .sandboxing_options = "-s --sandbox"},
    {.name = "opencode",
     .package = "opencode-ai",
     .hosts = "@anthropic @openai @gemini opencode.ai models.dev",
     .state = ".config/opencode .local/share/opencode",
     .keys = "ANTHROPIC_API_KEY@api.anthropic.com,$ANTHROPIC_BASE_URL "
             "OPENAI_API_KEY@api.openai.com,$OPENAI_BASE_URL "
             "GOOGLE_GENERATIVE_AI_API_KEY@generativelanguage.googleapis.com OPENCODE_API_KEY@opencode.ai",
     .variables = "ANTHROPIC_BASE_URL OPENAI_BASE_URL OPENCODE_CONFIG_CONTENT OPENCODE_PERMISSION "
                  "OPENCODE_DISABLE_* OPENCODE_ENABLE_*",
     .set_variables = "OPENCODE_DISABLE_AUTOUPDATE=1",
     .settings = ".config/opencode/opencode.json .config/opencode/opencode.jsonc .config/opencode/tui.json",
     .shown = ".config/opencode/AGENTS.md .config/opencode/agent* .config/opencode/command* "
              ".config/opencode/skill* .config/opencode/plugin* .config/opencode/themes .claude/CLAUDE.md "
              ".claude/skills/* .agents/skills/*",
     .sign_in = ".local/share/opencode/auth.json:anthropic,openai,google,opencode,github-copilot,openrouter",
     .project_file = ".opencode/.gitignore",
     .project_files_text = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n"},
    {.name = "copilot",
     .package = "@github/copilot",
     .hosts = "@copilot",
     .state = ".copilot",
     .keys = "COPILOT_GITHUB_TOKEN@api.github.com,*.githubcopilot.com "
             "COPILOT_PROVIDER_API_KEY@$COPILOT_PROVIDER_BASE_URL "
             "COPILOT_PROVIDER_BEARER_TOKEN@$COPILOT_PROVIDER_BASE_URL",
     .variables = "COPILOT_MODEL COPILOT_OFFLINE COPILOT_PROVIDER_*",
     .set_variables = "COPILOT_AUTO_UPDATE=false",
     .settings = ".copilot/settings.json .copilot/mcp-config.json",
     .shown = ".copilot/copilot-instructions.md .copilot/instructions/* .copilot/skills/* .copilot/agents/* "
              ".copilot/hooks/* .agents/skills/*",
     .sign_in = ".copilot/config.json:authTokens,copilotTokens,loggedInUsers,lastLoggedInUser",
     .unsandboxing_arguments = "--no-sandbox",
     .sandboxing_options = "--sandbox"},
};

}  // namespace

std::span<const Agent> known_agents() { return agent_table; }

const Agent& agent_named(std::string_view name) {
  Strings names;
  for (const Agent& agent : agent_table) {
    if (agent.name == name) return agent;
    names.emplace_back(agent.name);
  }
  throw Error(name.empty() ? "no agent was named" : cat("sbx knows no agent ", shell_quote(name)),
              cat("choose from ", join(names, ", "), ", or start another with `sbx run --profile agent`"));
}

std::vector<KeysOfFile> keys_of_files(std::string_view list) {
  std::vector<KeysOfFile> files;
  for (const std::string_view entry : split(list, ' ')) {
    const std::vector<std::string_view> parts = split(entry, ':');
    const std::vector<std::string_view> keys = split(parts.size() > 1 ? parts[1] : "", ',');
    files.push_back({parts[0], Strings(keys.begin(), keys.end())});
  }
  return files;
}

}  // namespace sbx::tools
