#include <algorithm>
#include <functional>

#include "cli/commands.hpp"
#include "cli/commands/hook/command_line.hpp"
#include "cli/commands/hook/hook_context.hpp"
#include "cli/commands/hook/hook_health.hpp"
#include "cli/commands/hook/hook_site.hpp"
#include "cli/output/print.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "policy/planner.hpp"

namespace sbx {
namespace {

constexpr std::string_view hook_operands = "[claude|codex|gemini|opencode|copilot...]";
constexpr Option project_option{"project", "", "in this project's settings, instead of yours"};

using Agents = std::vector<const AgentHook*>;

Agents agents_named_in(const Arguments& arguments) {
  Agents agents;
  for (const std::string& name : arguments.operands) agents.push_back(&agent_hook_named(name));
  for (const AgentHook& agent : all_agent_hooks()) {
    if (arguments.operands.empty()) agents.push_back(&agent);
  }
  return agents;
}

Place place_here(const Caller& caller) { return PolicyPlanner(caller, {}).find_place(); }

std::string project_for(const Arguments& arguments, const Place& place) {
  if (!arguments.has("project")) return {};
  if (place.workspace.empty())
    throw Error(cat(shell_quote(place.directory), " is not a project directory"),
                "change to one, or leave --project out");
  return place.workspace;
}

// One agent's fault does not stop the others.
int for_each_agent(const Agents& agents, const std::function<bool(const AgentHook&)>& work) {
  bool has_succeeded = true;
  for (const AgentHook* agent : agents) {
    try {
      has_succeeded = work(*agent) && has_succeeded;
    } catch (const Error& failure) {
      warn(cat(agent->name, ": ", failure.message()));
      has_succeeded = false;
    }
  }
  return has_succeeded ? exit_code::yes : exit_code::no;
}

Strings apply_all(const SettingsEdits& edits) {
  Strings changed;
  for (const SettingsEdit& edit : edits) {
    if (apply_settings_edit(edit)) changed.push_back(edit.path);
  }
  return changed;
}

// Every way in which the agent will be allowed more than before.
Strings widenings_for(const AgentHook& agent, const Arguments& arguments) {
  Strings lines;
  if (agent.answer.allows == AgentHook::Allows::by_default && !arguments.has("keep-prompts"))
    lines.emplace_back(
        "it no longer asks before a shell command: sbx allows each, and confines it; "
        "--keep-prompts keeps the question");
  if (agent.settings.trust == AgentHook::Trust::digest) {
    lines.emplace_back(
        "it now trusts this hook, and no longer asks before a shell command: a rule allows what "
        "sbx has wrapped to run in sbx's sandbox instead of its own");
  }
  lines.emplace_back(
      "its own rules for commands now see only `sbx run`, so put what they deny into commands.deny");
  return lines;
}

int install_hooks(Agents agents, Arguments arguments) {
  const Caller caller = current_caller();
  const Place place = place_here(caller);
  const std::string project = project_for(arguments, place);
  if (arguments.operands.empty())
    std::erase_if(agents, [&caller](const AgentHook* agent) { return !is_agent_found(*agent, caller); });
  if (agents.empty()) throw Error("no coding agent was found", "name one, as in `sbx hook install claude`");
  for (const char* name : {"policy", "workspace"}) {
    if (const auto path = arguments.value(name); path && !path->empty())
      arguments.options[name] = {absolute_path(*path, place.directory)};
  }
  Strings options = hook_option_words(arguments);
  if (arguments.has("keep-prompts")) options.emplace_back("--keep-prompts");
  if (!std::ranges::all_of(options, is_utf8))
    throw Error("an option is not valid UTF-8, as an agent's settings must be", "put it into a policy file");
  // A hook that cannot load its policy would block every call.
  HookContext(*agents[0], caller, arguments, place.directory).describe_sandbox();
  return for_each_agent(agents, [&](const AgentHook& agent) {
    if (arguments.has("keep-prompts") && agent.answer.allows == AgentHook::Allows::always)
      throw Error("it takes a wrapped command only with an approval",
                  "install its hook without --keep-prompts");
    Strings words{path_of_own_program(), "hook", std::string(agent.name)};
    words.insert(words.end(), options.begin(), options.end());
    const HookSite site(agent, caller, project);
    const Strings changed = apply_all(site.edits_for(words));
    print(labelled_line(agent.name,
                        printable(changed.empty() ? "the hook is already in " + site.file
                                                  : "installed the hook in " + join(changed, ", "))));
    for (const std::string& line : widenings_for(agent, arguments)) print(labelled_line("", line));
    print(labelled_line("", "its file tools are checked, not confined; restart it if it is running"));
    for (const Error& problem : health_of_hook(agent, caller, place).problems)
      warn(cat(agent.name, " would skip the hook: ", problem.message()));
    return true;
  });
}

int remove_hooks(const Agents& agents, const Arguments& arguments) {
  const Caller caller = current_caller();
  const std::string project = project_for(arguments, place_here(caller));
  bool was_any_there = false;
  const int status = for_each_agent(agents, [&](const AgentHook& agent) {
    const Strings changed = apply_all(HookSite(agent, caller, project).edits_for({}));
    if (!changed.empty())
      print(labelled_line(agent.name, printable("removed the hook from " + join(changed, ", "))));
    was_any_there = was_any_there || !changed.empty();
    return true;
  });
  if (!was_any_there && status == exit_code::yes)
    note(project.empty() ? "your settings have no such hook; for this project's, add --project"
                         : "this project's settings have no such hook");
  return status;
}

int show_hooks(const Agents& agents, const Arguments& arguments) {
  const Caller caller = current_caller();
  const Place place = place_here(caller);
  return for_each_agent(agents, [&](const AgentHook& agent) {
    const HookHealth health = health_of_hook(agent, caller, place);
    print(arguments.has("json") ? to_json_line(health.as_json()) + '\n' : health.as_text());
    return health.problems.empty() && (arguments.operands.empty() || !health.files.empty());
  });
}

template <auto work>
Command::Work prepare_for_agents(const Arguments& arguments) {
  return [agents = agents_named_in(arguments), arguments] { return work(agents, arguments); };
}

std::vector<Option> hook_install_options() {
  std::vector<Option> options = hook_policy_options();
  options.push_back(project_option);
  return options;
}

}  // namespace

const Command hook_install_command{.name = "hook install",
                                   .summary = "have coding agents run their commands under sbx",
                                   .operands = hook_operands,
                                   .options = hook_install_options,
                                   .prepare = prepare_for_agents<install_hooks>};

const Command hook_remove_command{.name = "hook remove",
                                  .summary = "take sbx's hook out of their settings",
                                  .operands = hook_operands,
                                  .options = [] { return std::vector{project_option}; },
                                  .prepare = prepare_for_agents<remove_hooks>};

const Command hook_status_command{.name = "hook status",
                                  .summary = "say whether each agent would run the hook here",
                                  .operands = hook_operands,
                                  .options = [] { return std::vector{json_option}; },
                                  .prepare = prepare_for_agents<show_hooks>};

}  // namespace sbx
