#include <fcntl.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/commands/audit/filters.hpp"
#include "cli/commands/explain/proposal.hpp"
#include "cli/commands/explain/recorded_needs.hpp"
#include "cli/context.hpp"
#include "cli/options.hpp"
#include "cli/output/print.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/ipc/pack.hpp"
#include "core/run/pipeline.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"
#include "core/sys/spawn.hpp"
#include "policy/config/load.hpp"

namespace sbx {

namespace {

struct Trial {
  int exit_code = exit_code::cannot_start;
  bool has_run = false;
  Explanation explanation;

  auto fields() { return std::tie(exit_code, has_run, explanation); }
};

// In a process of its own, as every run has. Only the first is heard: the others can read more than the
// policy shows.
Trial run_trial(const Caller& caller, const Arguments& arguments, RunRequest request, bool is_first) {
  const Fd report = memory_file("");
  const std::array<int, 3> streams = is_first ? std::array{0, 2, 2} : std::array{-1, -1, -1};
  await_child(spawn({streams, {report.get()}}, [&] {
    request.explain = true;
    request.box_mode = BoxMode::trial;
    request.via = "learn";
    const RunResult result = run_pipeline(
        request, context_for(caller, PolicyPlanner(caller, plan_request_from(arguments, request.argv))));
    const bool has_run =
        !std::holds_alternative<Refused>(result.outcome) && result.exit_code != exit_code::cannot_start;
    write_all(report.get(),
              pack(Trial{result.exit_code, has_run || std::holds_alternative<Exited>(result.outcome),
                         result.explanation}));
  }));
  ::lseek(report.get(), 0, SEEK_SET);
  return unpack<Trial>(read_all(report.get(), 64 << 20).value_or(""));
}

Arguments with_flags(Arguments arguments, const Strings& flags) {
  for (auto& [name, values] : parse_arguments(learn_command, flags).options)
    std::ranges::move(values, std::back_inserter(arguments.options[name]));
  return arguments;
}

std::string verdict_on(const Trial& last, const Proposal& proposal, bool could_try_again) {
  if (proposal.needs_hosts())
    return "It was not tried with these hosts, so it may need more: learn again with --policy.";
  if (!could_try_again)
    return "It was tried only once, since it can reach the network: learn again with --policy.";
  if (!last.has_run) return "It could not be tried with all of this.";
  return last.exit_code == 0 ? "With this it succeeded."
                             : cat("With this it still failed, with status ", last.exit_code, '.');
}

void print_proposal(const Proposal& proposal, const Strings& heading, const Json& status,
                    const Arguments& arguments) {
  const std::string toml = proposal.as_toml(heading);
  Json object = proposal.as_json();
  object["policy"] = toml;
  object["exit_code"] = status;
  print(arguments.has("json") ? to_json_line(object) + '\n' : toml);
}

int learn(const Caller& caller, const Arguments& arguments, const RunRequest& request) {
  constexpr int most_trials = 12;
  Trial trial = run_trial(caller, arguments, request, true);
  if (!trial.has_run) return trial.exit_code;
  if (!trial.explanation.covers_files)
    throw Error("nothing can be learned without tracing", "see `sbx doctor`");
  const PolicyPlanner planner(caller, plan_request_from(arguments, request.argv));
  const Policy policy = planner.load_policy(planner.find_place());
  // It would repeat what it did there, and could send off what it may now read.
  const bool can_try_again = policy.network.mode.value == NetworkMode::off;

  Proposal proposal(real_path(caller.home).value_or(caller.home));
  for (int count = 1; proposal.add(trial.explanation.denials) && can_try_again && count < most_trials;
       ++count) {
    note("running it again, with its output hidden and its writes held back, and " +
         shell_join(proposal.trial_flags()));
    trial = run_trial(caller, with_flags(arguments, proposal.trial_flags()), request, false);
  }
  Strings words;
  for (const Redacted& word : redactor_for(policy, caller)->words(request.argv))
    words.push_back(word.bytes());
  print_proposal(proposal,
                 {"What `" + shell_join(words) + "` needs beyond its policy. Read it before you use it.",
                  verdict_on(trial, proposal, can_try_again)},
                 trial.exit_code, arguments);
  return exit_code::yes;
}

int learn_from_log(const Arguments& arguments) {
  const Caller caller = current_caller();
  const LogReader log(audit_directory(caller));
  Strings runs;
  for (const std::string& reference : arguments.all("from"))
    runs.push_back(resolve_run(log, reference, caller));
  if (arguments.has("session")) {
    const std::size_t before = runs.size();
    log.each_run({.sessions = arguments.all("session"), .workspaces = current_workspace(caller)},
                 [&runs](const Json& run) { runs.push_back(text_field(run, "id")); });
    if (runs.size() == before)
      throw Error("the log has no run of that session in this workspace", "see `sbx audit --session NAME`");
  }
  Proposal proposal(real_path(caller.home).value_or(caller.home));
  add_recorded_needs(proposal, log, runs);
  print_proposal(proposal,
                 {cat("What ", runs.size() == 1 ? "run " + runs[0] : cat(runs.size(), " runs"),
                      " needed, by the log. Read it before you use it."),
                  "Pins, secrets and logins are not in it, and files only from a run with --explain."},
                 Json(), arguments);
  return exit_code::yes;
}

std::vector<Option> learn_options() {
  std::vector<Option> options = command_options();
  options.push_back({"from", "RUN", "run nothing, and learn from what this run recorded", 0, true});
  options.push_back({"session", "SESSION", "the same, from all of a session's runs"});
  options.push_back(json_option);
  return options;
}

Command::Work prepare_learn(const Arguments& arguments) {
  if (arguments.has("from") || arguments.has("session")) {
    const auto is_for_trials = [](const auto& option) {
      return !contains(std::array{"from", "session", "json", "quiet", "verbose"}, option.first);
    };
    if (!arguments.operands.empty() || std::ranges::any_of(arguments.options, is_for_trials))
      throw Error("--from and --session run nothing", "leave out the command and its options");
    return [arguments] { return learn_from_log(arguments); };
  }
  Caller caller = current_caller();
  RunRequest request = request_from(arguments, caller);
  return [arguments, caller = std::move(caller), request = std::move(request)] {
    return learn(caller, arguments, request);
  };
}

}  // namespace

const Command learn_command{.name = "learn",
                            .summary = "propose the smallest policy under which a command works",
                            .operands = "-- PROGRAM [ARG...]",
                            .options = learn_options,
                            .prepare = prepare_learn};

}  // namespace sbx
