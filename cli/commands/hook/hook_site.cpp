#include "cli/commands/hook/hook_site.hpp"

#include <algorithm>

#include "cli/commands/hook/codex_config.hpp"
#include "cli/commands/hook/command_line.hpp"
#include "cli/commands/hook/payload.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/shell/parse.hpp"
#include "policy/tool_use.hpp"

namespace sbx {
namespace {

constexpr std::string_view plugin_start =
    "// Made by `sbx hook install`, and removed by `sbx hook remove`.\nconst [program, ...words] = ";

constexpr std::string_view plugin_rest = R"(;

import {spawnSync} from 'node:child_process';

export const Sbx = async ({directory}) => {
  // A throw blocks the call.
  const ask = ({tool, sessionID, callID}, args, ...more) => {
    const input = JSON.stringify({tool, sessionID, callID, args, cwd: directory});
    const hook = spawnSync(program, [...words, ...more], {input, encoding: 'utf8', maxBuffer: 1 << 28});
    if (hook.status !== 0) throw new Error(hook.stderr || `sbx: its hook has failed: ${hook.error ?? hook.signal}`);
    const answer = JSON.parse(hook.stdout || '{}');
    if (answer.decision === 'deny') throw new Error(answer.reason);
    return answer.args;
  };
  return {
    'tool.execute.before': async (call, output) => void Object.assign(output.args, ask(call, output.args)),
    'tool.execute.after': async call => void ask(call, call.args ?? {}, '--after'),
  };
};
)";

std::string plugin_for(const Strings& words) { return cat(plugin_start, to_json_line(words), plugin_rest); }

const char* command_field_of(const AgentHook& agent) {
  return agent.settings.layout == AgentHook::Layout::flat ? "bash" : "command";
}

// Empty for a hook that is somebody else's.
Strings words_of_own_hook(const AgentHook& agent, const Json& hook) {
  const shell::Script script = shell::parse(agents_text(hook, command_field_of(agent)));
  if (script.commands.empty() || script.commands[0].commands.empty()) return {};
  Strings words;
  for (const shell::Word& word : script.commands[0].commands[0].words)
    words.push_back(shell::literal_text(word).value_or(""));
  const bool is_own = words.size() > 2 && words[1] == "hook" && words[2] == agent.name &&
                      (base_name(words[0]).starts_with("sbx") || words[0] == path_of_own_program());
  return is_own ? words : Strings();
}

Json item_for(const AgentHook& agent, std::string_view event, Strings words) {
  const AgentHook::Settings& settings = agent.settings;
  const bool is_after = event == settings.after;
  if (is_after) words.emplace_back("--after");
  // Most agents go on after a crash, or where sbx is gone, but not after this status.
  Json hook{{"type", "command"},
            {command_field_of(agent), plainly_quoted(words) + " || exit 2"},
            {settings.timeout_field, settings.timeout}};
  if (settings.layout == AgentHook::Layout::flat) return hook;
  Json group = Json::object();
  if (is_after) group["matcher"] = settings.writing_tools;
  group["hooks"] = Json::array({hook});
  return group;
}

std::vector<HookEntry> own_entries_in(const AgentHook& agent, const Json& settings) {
  std::vector<HookEntry> entries;
  const Json* hooks = find_field(settings, "hooks");
  for (const std::string_view event : {agent.settings.before, agent.settings.after}) {
    const Json* list = hooks != nullptr ? find_field(*hooks, event) : nullptr;
    for (std::size_t group = 0; list != nullptr && list->is_array() && group < list->size(); ++group) {
      const Json& item = (*list)[group];
      if (agent.settings.layout == AgentHook::Layout::flat && !words_of_own_hook(agent, item).empty())
        entries.push_back({std::string(event), group, 0, item});
      const Json* inner = find_field(item, "hooks");
      for (std::size_t index = 0; inner != nullptr && inner->is_array() && index < inner->size(); ++index) {
        if (words_of_own_hook(agent, (*inner)[index]).empty()) continue;
        entries.push_back({std::string(event), group, index, item});
        entries.back().settings["hooks"] = Json::array({(*inner)[index]});
      }
    }
  }
  return entries;
}

// Ours keeps its place, since Codex trusts each hook by its place.
void put_hook_into(Json& settings, const AgentHook& agent, const Strings& words, const std::string& file) {
  std::vector<HookEntry> old = own_entries_in(agent, settings);
  if (old.empty() && words.empty()) return;
  std::ranges::reverse(old);
  Json& hooks = settings["hooks"];
  for (const std::string_view event : {agent.settings.before, agent.settings.after}) {
    const std::string key(event);
    if (!(hooks.is_null() || hooks.is_object()) || !(hooks[key].is_null() || hooks[key].is_array()))
      throw Error(cat(file, " has no list at hooks.", event, ", so it is left as it is"),
                  "mend it, and try again");
    Json& list = hooks[key];
    if (list.is_null()) list = Json::array();
    std::size_t place = std::string::npos;
    for (const HookEntry& entry : old) {
      if (entry.event != event) continue;
      if (Json& item = list[entry.group]; item.contains("hooks") && item["hooks"].size() > 1) {
        item["hooks"].erase(entry.index);
      } else {
        list.erase(place = entry.group);
      }
    }
    if (!words.empty())
      list.insert(list.begin() + static_cast<std::ptrdiff_t>(std::min(place, list.size())),
                  item_for(agent, event, words));
    if (list.empty()) hooks.erase(key);
  }
  if (hooks.empty()) settings.erase("hooks");
}

}  // namespace

HookSite::HookSite(const AgentHook& its_agent, const Caller& its_caller, std::string its_project)
    : agent(its_agent),
      caller(its_caller),
      project(std::move(its_project)),
      file(project.empty() ? join_path(agent.directory(caller), agent.settings.user_file)
                           : join_path(project, agent.settings.project_file)) {}

std::vector<HookEntry> HookSite::entries() const {
  if (agent.settings.layout == AgentHook::Layout::plugin) return {};
  // Only Gemini CLI reads past comments.
  return own_entries_in(agent, parse_settings(read_settings_text(file), file, agent.name == "gemini"));
}

Strings HookSite::installed_words() const {
  if (agent.settings.layout == AgentHook::Layout::plugin) {
    const std::string text = read_settings_text(file);
    if (!text.starts_with(plugin_start)) return {};
    const std::size_t end = text.find(";\n", plugin_start.size());
    const Json words = parse_agents_json(text.substr(plugin_start.size(), end - plugin_start.size()));
    if (!words.is_array() || words.size() < 3 || !std::ranges::all_of(words, &Json::is_string))
      throw Error(file + " is damaged", cat("run `sbx hook install ", agent.name, "` again"));
    return words.get<Strings>();
  }
  const std::vector<HookEntry> found = entries();
  if (found.empty()) return {};
  const Json& item = found[0].settings;
  Strings words = words_of_own_hook(agent, item.contains("hooks") ? item["hooks"][0] : item);
  std::erase(words, "--after");
  return words;
}

bool HookSite::is_intact(const Strings& words) const {
  if (agent.settings.layout == AgentHook::Layout::plugin)
    return read_settings_text(file) == plugin_for(words);
  const std::vector<HookEntry> found = entries();
  const auto has = [&](std::string_view event) {
    // An agent that saves its settings may put the keys in another order.
    const Json wanted = item_for(agent, event, words);
    return std::ranges::any_of(found, [&](const HookEntry& entry) {
      return entry.event == event && Json::diff(entry.settings, wanted).empty();
    });
  };
  return has(agent.settings.before) && has(agent.settings.after);
}

SettingsEdits HookSite::edits_for(const Strings& words) const {
  const std::string text = read_settings_text(file);
  if (agent.settings.layout == AgentHook::Layout::plugin) {
    const bool is_others = !text.empty() && !text.starts_with(plugin_start);
    if (is_others && !words.empty())
      throw Error(file + " was not made by sbx, so it is left as it is", "rename it, and try again");
    if (is_others) return {};
    return {{file, words.empty() ? std::nullopt : std::optional(plugin_for(words))}};
  }
  if (words.empty() && !mentions(text, cat(" hook ", agent.name)) && entries().empty()) return {};
  const Json old = parse_settings(text, file, false);
  Json settings = old;
  const bool is_flat = agent.settings.layout == AgentHook::Layout::flat;
  if (is_flat && settings.empty()) settings["version"] = 1;
  put_hook_into(settings, agent, words, file);
  SettingsEdits edits;
  if (agent.settings.trust == AgentHook::Trust::digest)
    edits = codex_edits(*this, own_entries_in(agent, old), own_entries_in(agent, settings), words);
  const bool is_spent = settings.size() == (is_flat ? settings.count("version") : 0) && !read_link(file);
  if (settings != old)
    edits.insert(edits.begin(),
                 {file, is_spent ? std::nullopt : std::optional(settings_as_text(settings, text))});
  return edits;
}

}  // namespace sbx
