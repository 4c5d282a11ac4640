#include "cli/commands/hook/hook_context.hpp"

#include <array>

#include "cli/commands/hook/command_line.hpp"
#include "cli/options.hpp"
#include "core/base/path.hpp"
#include "policy/planner.hpp"

namespace sbx {

HookContext::HookContext(const AgentHook& agent, Caller its_caller, Arguments given,
                         const std::string& project)
    : caller(std::move(its_caller)), options(std::move(given)) {
  caller.environment[std::string(hook_variable)] = agent.name;
  options.operands.clear();
  // The agent's shell may have other variables than its hook.
  if (const std::string file = caller.variable("SBX_POLICY"); !file.empty() && !options.has("policy"))
    options.options["policy"] = {absolute_path(file, project)};
  PlanRequest request = plan_request_from(options);
  request.directory = options.value("workspace").value_or(project);
  place = PolicyPlanner(caller, request).find_place();
  if (!place.workspace.empty()) {
    // Or the directory of each call would choose it.
    options.options["workspace"] = {place.workspace};
    // Where a project has its own copy, a command could put something else in its place.
    if (const std::string program = path_of_own_program(); is_within(program, place.workspace))
      options.options["protect"].push_back(escape_glob(program));
  }
  const auto load = [this] { return PolicyPlanner(caller, plan_request_from(options)).load_policy(place); };
  policy = load();
  if (options.has("profile") || !contains(std::array{"default", "ci"}, policy.profile.value)) return;
  options.options["profile"] = {"agent"};
  policy = load();
}

SandboxSpec HookContext::describe_sandbox() const {
  return PolicyPlanner(caller, plan_request_from(options, {"true"})).describe_sandbox(policy, place, false);
}

}  // namespace sbx
