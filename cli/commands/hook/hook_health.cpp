#include "cli/commands/hook/hook_health.hpp"

#include <algorithm>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/commands/hook/codex_config.hpp"
#include "cli/commands/hook/hook_context.hpp"
#include "cli/commands/hook/hook_site.hpp"
#include "cli/output/print.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"

namespace sbx {
namespace {

Json setting_at(const Json& settings, std::string_view pointer) {
  const Json::json_pointer place{std::string(pointer)};
  return settings.contains(place) ? settings[place] : Json();
}

Json settings_of_user(const HookSite& site, std::string_view name) {
  const std::string file = join_path(site.agent.directory(site.caller), name);
  return parse_settings(read_settings_text(file), file, true);
}

bool copilot_trusts(const HookSite& site, const std::string& directory) {
  return std::ranges::any_of(
      list_field(settings_of_user(site, "config.json"), "trustedFolders"),
      [&](const std::string& one) { return is_within(directory, real_path(one).value_or(one)); });
}

// The longest rule decides.
bool gemini_trusts(const HookSite& site, const std::string& directory) {
  if (const std::string told = site.caller.variable("GEMINI_CLI_TRUST_WORKSPACE");
      told == "true" || told == "false")
    return told == "true";
  if (setting_at(settings_of_user(site, "settings.json"), "/security/folderTrust/enabled") == false)
    return true;
  const Json rules = settings_of_user(site, "trustedFolders.json");
  std::size_t longest = 0;
  bool is_trusted = false;
  for (const auto& [path, level] : rules.get_ref<const Json::object_t&>()) {
    const std::string folder(level == "TRUST_PARENT" ? parent_path(path) : path);
    if (path.size() <= longest || !is_within(directory, real_path(folder).value_or(folder))) continue;
    longest = path.size();
    is_trusted = level == "TRUST_FOLDER" || level == "TRUST_PARENT";
  }
  return is_trusted;
}

void add_objections_of_settings(const HookSite& site, const Place& place, std::vector<Error>& problems) {
  const AgentHook& agent = site.agent;
  if (agent.settings.defeated_by.empty()) return;
  const std::string& project = place.workspace.empty() ? place.directory : place.workspace;
  Strings files = agent.paths(agent.settings.other_files, site.caller, project);
  files.insert(files.begin(),
               {HookSite(agent, site.caller, "").file, HookSite(agent, site.caller, project).file});
  for (const std::string& file : files) {
    const Json settings = parse_settings(read_settings_text(file), file, true);
    for (const std::string_view rule : split(agent.settings.defeated_by, ' ')) {
      const std::vector<std::string_view> parts = split(rule, '=');
      if (setting_at(settings, parts[0]).dump() == parts[1])
        problems.emplace_back(
            cat(file, " sets ", replace_all(parts[0].substr(1), "/", "."), " to ", parts[1]),
            "take that out");
    }
    if (mentions(setting_at(settings, "/hooksConfig/disabled").dump(), cat(" hook ", agent.name)))
      problems.emplace_back(cat(file, " names it in hooksConfig.disabled"), "take that out");
  }
}

void add_problems_of(const HookSite& site, const Strings& words, const Place& place,
                     std::vector<Error>& problems) {
  const std::string again =
      cat("run `sbx hook install ", site.agent.name, site.project.empty() ? "" : " --project", "` again");
  if (!find_program(words[0], search_path_of(site.caller.environment), "/"))
    problems.emplace_back(cat("its program ", words[0], " is gone"), again);
  if (!site.is_intact(words))
    problems.emplace_back(cat("it has been changed in ", site.file, ", and may miss some calls"), again);
  if (site.agent.settings.trust == AgentHook::Trust::digest)
    std::ranges::move(codex_objections(site, words), std::back_inserter(problems));
  const AgentHook::Trust trust = site.agent.settings.trust;
  if ((trust == AgentHook::Trust::folder && !gemini_trusts(site, place.directory)) ||
      (trust == AgentHook::Trust::folder_for_projects_hooks && !site.project.empty() &&
       !copilot_trusts(site, place.directory)))
    problems.emplace_back(cat(site.agent.name, " does not trust this folder"),
                          cat("start ", site.agent.name, " here, and say that you do"));
  add_objections_of_settings(site, place, problems);
  try {
    const HookContext context(site.agent, site.caller,
                              parse_arguments(hook_command, {words.begin() + 2, words.end()}),
                              place.directory);
  } catch (const Error& failure) {
    problems.emplace_back(cat("it would block every call: ", failure.what()), failure.cure());
  }
}

}  // namespace

bool is_agent_found(const AgentHook& agent, const Caller& caller) {
  return is_directory(agent.directory(caller)) ||
         find_program(std::string(agent.name), search_path_of(caller.environment), "/").has_value();
}

HookHealth health_of_hook(const AgentHook& agent, const Caller& caller, const Place& place) {
  HookHealth health{agent.name, is_agent_found(agent, caller)};
  for (const std::string& project : place.workspace.empty() ? Strings{""} : Strings{"", place.workspace}) {
    const HookSite site(agent, caller, project);
    try {
      const Strings words = site.installed_words();
      if (words.empty()) continue;
      health.files.push_back(site.file);
      add_problems_of(site, words, place, health.problems);
    } catch (const Error& failure) {
      // A broken file that never had the hook is no business of sbx's.
      const std::string text = read_file(site.file, 64 << 20).value_or("");
      if (!mentions(text, "sbx") || !mentions(text, " hook ")) continue;
      if (!contains(health.files, site.file)) health.files.push_back(site.file);
      health.problems.push_back(failure);
    }
  }
  return health;
}

std::string_view HookHealth::state() const {
  return files.empty() ? "not-installed" : problems.empty() ? "active" : "skipped";
}

std::string HookHealth::as_text() const {
  if (files.empty())
    return labelled_line(agent,
                         is_found ? cat("no hook; `sbx hook install ", agent, "` adds it") : "not found");
  std::string text = labelled_line(
      agent, cat("hook ", problems.empty() ? styled(Style::green, "active") : styled(Style::red, "skipped"),
                 ": ", printable(join(files, ", "))));
  for (const Error& problem : problems) text += labelled_line("", printable(problem.message()));
  return text;
}

Json HookHealth::as_json() const {
  Json object{{"agent", agent}, {"found", is_found}, {"state", state()}, {"problems", Json::array()}};
  set_texts(object, "files", files);
  for (const Error& problem : problems)
    object["problems"].push_back({{"problem", problem.what()}, {"cure", problem.cure()}});
  return object;
}

}  // namespace sbx
