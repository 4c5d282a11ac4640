#include "cli/commands.hpp"
#include "cli/commands/agent/defaults.hpp"
#include "cli/commands/run/dry_run.hpp"
#include "cli/context.hpp"
#include "cli/options.hpp"
#include "cli/output/print.hpp"
#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/run/pipeline.hpp"
#include "core/sys/files.hpp"
#include "core/sys/signals.hpp"
#include "policy/credentials/sign_in.hpp"
#include "policy/planner.hpp"
#include "policy/sandbox/agent_files.hpp"
#include "policy/sandbox/describe.hpp"

namespace sbx {
namespace {

// Plans a run with the agent's own home, files and sign-in.
class AgentPlanner : public PolicyPlanner {
 public:
  AgentPlanner(const tools::Agent& agent, const Caller& caller, const PlanRequest& request, bool is_dry_run)
      : PolicyPlanner(caller, request),
        agent_(agent),
        caller_(caller),
        request_(request),
        sign_in_(agent, caller.state_dir),
        is_dry_run_(is_dry_run) {}

  SandboxSpec describe_sandbox(const Policy& policy, const Place& place, bool may_overlay) const override {
    if (!is_dry_run_ && policy.filesystem.workspace.value == WorkspaceAccess::write)
      make_project_file(agent_, place.workspace);
    const Origin origin = request_.workspace ? Origin{Layer::flag, "--workspace"} : Origin{};
    SandboxSpec spec =
        sbx::describe_sandbox(request_.argv, policy, caller_, HomePaths(caller_), place,
                              {.workspace_origin = origin, .may_overlay = may_overlay, .agent = &agent_});
    if (const Setting<NetworkMode>& mode = policy.network.mode; mode.value == NetworkMode::off)
      spec.notices.push_back(cat("the network is off (", mode.origin.describe(), "), so ", agent_.name,
                                 " cannot reach its model; add --net allowlist"));
    if (!is_dry_run_) sign_in_.lend(spec);
    home_store_ = spec.home.store;
    records_changes_ = policy.audit.changes.value;
    return spec;
  }

  bool records_changes() const { return records_changes_; }

  void keep_sign_in() const try { sign_in_.take_back(home_store_); } catch (const Error& failure) {
    warn(cat("other workspaces may have to sign in again: ", failure.message()));
  }

 private:
  const tools::Agent& agent_;
  const Caller& caller_;
  const PlanRequest& request_;
  SignIn sign_in_;
  bool is_dry_run_;
  // Of the last description.
  mutable std::string home_store_;
  mutable bool records_changes_ = false;
};

std::vector<Option> agent_options() {
  std::vector<Option> options = policy_options();
  options.insert(options.end(),
                 {{"session", "SESSION", "the name for `sbx diff` and `sbx undo` (default: a new one)"},
                  {"explain", "", "report what the sandbox denied, and how to allow it"},
                  {"name", "NAME", "a name to find the run by"},
                  {"tag", "KEY=VALUE", "label the run in the log", 0, true},
                  {"dry-run", "", "print the plan and run nothing"},
                  {"quiet", "", "print no hints", 'q'},
                  {"verbose", "", "print each step", 'v'}});
  return options;
}

// With its own sandbox on, an agent fails at each command, and may still end as if all were well.
Strings without_own_sandbox(const tools::Agent& agent, Strings argv) {
  const std::vector<std::string_view> off = split(agent.unsandboxing_arguments, ' '),
                                      options = split(agent.sandboxing_options, ' ');
  for (auto word = argv.begin(); word != argv.end() && *word != "--"; ++word) {
    const std::string option = word->substr(0, word->find('='));
    if (!contains(options, option)) continue;
    const std::string value =
        word->substr(option.size()) + (option == *word && word + 1 != argv.end() ? '=' + word[1] : "");
    if (value.size() > 1 && !off.empty() && off.back().ends_with(value)) continue;
    throw Error(
        cat(option, " turns on ", agent.name, "'s own sandbox, which cannot start inside sbx"),
        "leave it out; sbx confines the whole agent, and its --protect keeps a path from being changed");
  }
  argv.insert(argv.begin() + 1, off.begin(), off.end());
  return argv;
}

int print_agents_plan(const RunRequest& request, const RunContext& context) try {
  const DryRun plan = dry_run(request, context);
  Strings shown;
  for (const Redacted& word : redactor_for(plan.policy, context.caller)->words(request.argv))
    shown.push_back(word.bytes());
  for (const std::string& notice : plan.policy.notices) warn(notice);
  for (const std::string& notice : plan.spec.notices) warn(notice);
  print(plan_as_text(plan, shown));
  return exit_code::yes;
} catch (const Error& failure) {
  warn(failure.message());
  return exit_code::cannot_start;
}

int run_agent(const tools::Agent& agent, const RunRequest& request, const Caller& caller,
              const AgentPlanner& planner) {
  const RunResult result = run_pipeline(request, context_for(caller, planner));
  if (result.exit_code == 127 && std::holds_alternative<FailedToStart>(result.outcome))
    note(cat("to get it: npm install -g ", agent.package));
  if (std::holds_alternative<Refused>(result.outcome) ||
      std::holds_alternative<FailedToStart>(result.outcome))
    return result.exit_code;
  planner.keep_sign_in();
  if (planner.records_changes())
    note(cat("to see what ", agent.name, " changed: sbx diff --session ", request.session,
             "; to take it back: sbx undo --session ", request.session));
  const auto* signalled = std::get_if<Signalled>(&result.outcome);
  if (signalled != nullptr && result.exit_code != exit_code::end_not_recorded) die_of(signalled->signal);
  return result.exit_code;
}

Command::Work prepare_agent(const Arguments& given) {
  if (given.has("quiet")) set_verbosity(Verbosity::quiet);
  if (given.has("verbose")) set_verbosity(Verbosity::verbose);
  const tools::Agent& agent = tools::agent_named(given.operands.empty() ? "" : given.operands[0]);
  Arguments arguments = given;
  arguments.operands = without_own_sandbox(agent, given.operands);
  arguments.options.try_emplace("profile", Strings{"agent"});
  arguments.options.try_emplace("session", Strings{cat(agent.name, '-', random_hex(4))});
  // It goes with this session, which is only a label.
  arguments.options.erase("explain");

  const Caller caller = current_caller();
  RunRequest request = request_from(arguments, caller);
  request.shares_sandbox = false;
  request.explain = given.has("explain");
  request.is_dry_run = arguments.has("dry-run");
  PlanRequest wanted = plan_request_from(arguments, request.argv);
  std::ranges::move(defaults_for(agent, caller), std::back_inserter(wanted.flags));
  return [&agent, caller, request = std::move(request), wanted = std::move(wanted)] {
    const AgentPlanner planner(agent, caller, wanted, request.is_dry_run);
    return request.is_dry_run ? print_agents_plan(request, context_for(caller, planner))
                              : run_agent(agent, request, caller, planner);
  };
}

// The agent's own statuses are passed on, so wrong usage has the one that a run has.
int reject_agent(const Strings&, const std::string& message) {
  warn(message);
  return exit_code::cannot_start;
}

}  // namespace

const Command agent_command{.name = "agent",
                            .summary = "run a whole coding agent in a sandbox",
                            .operands = "-- AGENT [ARG...]",
                            .options = agent_options,
                            .prepare = prepare_agent,
                            .reject = reject_agent};

}  // namespace sbx
