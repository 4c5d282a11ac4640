#include "cli/commands/hook/codex_config.hpp"

#include <algorithm>

#include "cli/commands/hook/command_line.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "policy/config/toml.hpp"
#include "policy/tool_use.hpp"

namespace sbx {
namespace {

std::string codex_config_path(const HookSite& site) {
  return join_path(site.agent.directory(site.caller), "config.toml");
}

toml::table parse_codex_config(const std::string& text, const std::string& path) {
  try {
    return config::parse_toml(text, {Layer::user_file, path});
  } catch (const Error& failure) {
    throw Error(cat(failure.what(), ", so it is left as it is"), "mend it, and try again");
  }
}

std::string codex_event_of(const HookSite& site, const HookEntry& entry) {
  return entry.event == site.agent.settings.before ? "pre_tool_use" : "post_tool_use";
}

std::string codex_key_of(const HookSite& site, const HookEntry& entry) {
  return cat(site.file, ':', codex_event_of(site, entry), ':', entry.group, ':', entry.index);
}

// Of the hook as JSON with sorted keys.
std::string codex_digest_of(const HookSite& site, const HookEntry& entry) {
  const Json& given = entry.settings["hooks"][0];
  const Json hook{{"async", false},
                  {"command", agents_text(given, "command")},
                  {"timeout", given.value("timeout", Json(site.agent.settings.timeout))},
                  {"type", "command"}};
  Json identity{{"event_name", codex_event_of(site, entry)}, {"hooks", Json::array({hook})}};
  if (entry.settings.contains("matcher")) identity["matcher"] = entry.settings["matcher"];
  return "sha256:" + sha256_hex(identity.dump());
}

// Up to its first blank line or comment, and with the blank line before it.
void erase_toml_table(std::string& text, const std::string& header) {
  std::size_t start = ('\n' + text).find('\n' + header);
  if (start == std::string::npos) return;
  std::size_t end = text.find('\n', start);
  while (end < text.size() - 1 && !contains(std::string_view("[#\r\n"), text[end + 1]))
    end = text.find('\n', end + 1);
  if (start > 0 && (start == 1 || text[start - 2] == '\n')) --start;
  text.erase(start, end == std::string::npos ? end : end + 1 - start);
}

// All but what it says of the hooks with these KEYS.
toml::table without_hook_states(toml::table table, const Strings& keys) {
  toml::table* hooks = table["hooks"].as_table();
  if (toml::table* states = table["hooks"]["state"].as_table()) {
    for (const std::string& key : keys) states->erase(key);
    if (states->empty()) hooks->erase("state");
  }
  if (hooks != nullptr && hooks->empty()) table.erase("hooks");
  return table;
}

std::string codex_rules_path(const HookSite& site) {
  return join_path(parent_path(site.file), "rules/sbx.rules");
}

std::string codex_rules_for(const HookSite& site, const Strings& words) {
  return cat(
      "# Made by `sbx hook install`: what its hook has wrapped runs in sbx's sandbox instead of Codex's.\n",
      "prefix_rule(pattern = ", to_json_line(wrapper_start(site.agent, words[0])),
      ", decision = \"allow\")\n");
}

}  // namespace

SettingsEdits codex_edits(const HookSite& site, const std::vector<HookEntry>& old,
                          const std::vector<HookEntry>& now, const Strings& words) {
  const std::string path = codex_config_path(site);
  std::string text = read_settings_text(path);
  const toml::table before = parse_codex_config(text, path);
  const auto header_of = [](const std::string& key) { return cat("[hooks.state.", toml_string(key), ']'); };
  Strings keys;
  for (const std::vector<HookEntry>* entries : {&old, &now}) {
    for (const HookEntry& entry : *entries) keys.push_back(codex_key_of(site, entry));
  }
  for (const std::string& key : keys) erase_toml_table(text, header_of(key));
  for (const HookEntry& entry : now) {
    text += cat(text.empty() || text.ends_with('\n') ? "\n" : "\n\n", header_of(codex_key_of(site, entry)),
                "\ntrusted_hash = ", toml_string(codex_digest_of(site, entry)), '\n');
  }
  bool keeps_the_rest = false;
  try {
    keeps_the_rest =
        without_hook_states(parse_codex_config(text, path), keys) == without_hook_states(before, keys);
  } catch (const Error&) {
    keeps_the_rest = false;
  }
  if (!keeps_the_rest)
    throw Error(cat(path, " has hooks.state in a form that sbx cannot add to, so it is left as it is"),
                "give each hook there a [hooks.state.\"KEY\"] table, and try again");
  return {
      {path, text},
      {codex_rules_path(site), words.empty() ? std::nullopt : std::optional(codex_rules_for(site, words))}};
}

std::vector<Error> codex_objections(const HookSite& site, const Strings& words) {
  const std::string path = codex_config_path(site);
  const std::string again =
      cat("run `sbx hook install codex", site.project.empty() ? "" : " --project", "` again");
  const toml::table config = parse_codex_config(read_settings_text(path), path);
  std::vector<Error> objections;
  const auto is_trusted = [&](const HookEntry& entry) {
    const auto state = config["hooks"]["state"][codex_key_of(site, entry)];
    return state["enabled"].value_or(true) &&
           state["trusted_hash"].value_or(std::string()) == codex_digest_of(site, entry);
  };
  if (!std::ranges::all_of(site.entries(), is_trusted))
    objections.emplace_back(cat(path, " does not trust it, or has turned it off"), again);
  for (const char* feature : {"hooks", "codex_hooks"}) {
    if (!config["features"][feature].value_or(true))
      objections.emplace_back(cat(path, " sets features.", feature, " to false"), "take that out");
  }
  if (!site.project.empty() &&
      config["projects"][site.project]["trust_level"].value_or(std::string()) != "trusted")
    objections.emplace_back("Codex does not trust this project", "start codex here, and say that you do");
  if (read_settings_text(codex_rules_path(site)) != codex_rules_for(site, words))
    objections.emplace_back(cat("without ", codex_rules_path(site), ", sbx fails in Codex's own sandbox"),
                            again);
  return objections;
}

}  // namespace sbx
