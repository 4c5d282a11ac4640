#include "cli/commands.hpp"
#include "cli/commands/box/review.hpp"
#include "cli/commands/run/dry_run.hpp"
#include "cli/commands/run/report_file.hpp"
#include "cli/context.hpp"
#include "cli/options.hpp"
#include "cli/output/print.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/jobs/job_host.hpp"
#include "core/run/pipeline.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/signals.hpp"

namespace sbx {
namespace {

std::vector<Option> run_options() {
  std::vector<Option> options = command_options();
  options.insert(options.end(), {{"explain", "", "report what the sandbox denied, and how to allow it"},
                                 {"review", "", "hold its changes back, and ask before they land"},
                                 {"box", "BOX", "keep its changes in this box, from run to run"},
                                 {"session", "SESSION", "share one sandbox with the other runs of this name"},
                                 {"host", "", "run it outside any sandbox, if a person approves"},
                                 {"detach", "", "run it in the background, and print its id", 'd'},
                                 {"pty", "", "with --detach, give it a terminal"},
                                 {"fd", "N", "keep this descriptor open", 0, true},
                                 {"retries", "N", "run it again if it fails, up to so many times"},
                                 {"name", "NAME", "a name to find the run by"},
                                 {"tag", "KEY=VALUE", "label the run in the log", 0, true},
                                 {"report", "FILE", "write the run's record there"},
                                 {"dry-run", "", "print the plan and run nothing"},
                                 {"json", "", "with --dry-run, print JSON"},
                                 {"quiet", "", "print no hints", 'q'},
                                 {"verbose", "", "print each step", 'v'}});
  return options;
}

int print_plan(const RunRequest& request, const RunContext& context, bool as_json) {
  try {
    const DryRun plan = dry_run(request, context);
    // A plan often ends up in a CI log.
    Strings shown;
    for (const Redacted& word : redactor_for(plan.policy, context.caller)->words(request.argv))
      shown.push_back(word.bytes());
    for (const std::string& notice : plan.policy.notices) warn(notice);
    for (const std::string& notice : plan.spec.notices) warn(notice);
    print(as_json ? plan_as_json(plan, shown) : plan_as_text(plan, shown));
    return exit_code::yes;
  } catch (const std::exception& failure) {
    warn(message_of(failure));
    return exit_code::cannot_start;
  }
}

std::string workspace_if_known(const Planner& planner) {
  try {
    return planner.find_place().workspace;
  } catch (const Error&) {
    // The run will meet the same fault, and report it.
    return {};
  }
}

int run_and_report(RunRequest request, const RunContext& context, const Arguments& arguments,
                   const std::optional<std::string>& report_path,
                   std::optional<std::string> fault = std::nullopt) {
  std::optional<ReportFile> report;
  try {
    if (report_path) {
      report.emplace(
          report_path->starts_with('/') ? *report_path : join_path(current_directory(), *report_path),
          workspace_if_known(context.planner));
    }
  } catch (const Error& failure) {
    if (!fault) fault = failure.message();
  }
  request.wants_record = report.has_value();
  const RunResult result =
      fault ? fail_attempt(request, context, *fault) : run_with_retries(request, context);
  try {
    if (report) report->write(result.record);
  } catch (const Error& failure) {
    warn(failure.message());
  }
  try {
    if (request.box_mode == BoxMode::review && !result.box.empty()) {
      unblock_signals();
      review_box(result.box, arguments);
    }
  } catch (const Error& failure) {
    warn(cat("the changes stay in the box ", result.box, ": ", failure.message()));
  }
  // A shell tells death by a signal from an exit with 128 + n: only the first ends a loop on Ctrl-C.
  const auto* signalled = std::get_if<Signalled>(&result.outcome);
  if (signalled != nullptr && request.driver == nullptr && result.exit_code != exit_code::end_not_recorded)
    die_of(signalled->signal);
  return result.exit_code;
}

int run_in_background(RunRequest request, const RunContext& context, const Arguments& arguments) {
  Detached detached;
  try {
    const auto redactor =
        redactor_for(context.planner.load_policy(context.planner.find_place()), context.caller);
    detached = detach({context.caller.state_dir, arguments.has("pty"), *redactor}, [&](RunDriver& driver) {
      request.driver = &driver;
      return run_and_report(request, context, arguments, arguments.value("report"));
    });
  } catch (const Error& failure) {
    return run_and_report(request, context, arguments, arguments.value("report"), failure.message());
  }
  if (!detached.id.empty()) print(detached.id + '\n');
  return detached.exit_code;
}

Command::Work prepare_command(const Arguments& arguments, bool is_shell) {
  if (arguments.has("quiet")) set_verbosity(Verbosity::quiet);
  if (arguments.has("verbose")) set_verbosity(Verbosity::verbose);
  if (arguments.has("json") && !arguments.has("dry-run"))
    throw Error("--json goes with --dry-run", "for a run's record, use --report FILE");
  Caller caller = current_caller();
  RunRequest request = request_from(arguments, caller);
  PlanRequest wanted = plan_request_from(arguments, request.argv);
  wanted.is_shell = is_shell;
  return [arguments, caller = std::move(caller), request = std::move(request), wanted = std::move(wanted)] {
    const PolicyPlanner planner(caller, wanted);
    const RunContext context = context_for(caller, planner);
    if (arguments.has("dry-run")) return print_plan(request, context, arguments.has("json"));
    if (request.is_background) return run_in_background(request, context, arguments);
    return run_and_report(request, context, arguments, arguments.value("report"));
  };
}

Command::Work prepare_run(const Arguments& arguments) { return prepare_command(arguments, false); }

std::vector<Option> shell_options() {
  std::vector<Option> options = run_options();
  std::erase_if(options, [](const Option& option) {
    return contains(std::array{"command", "host", "retries"}, option.name);
  });
  return options;
}

Command::Work prepare_shell(const Arguments& given) {
  Arguments arguments = given;
  const std::string shell = current_caller().variable("SHELL");
  arguments.operands = {shell.empty() ? "sh" : shell};
  // For a shell that has none of the start-up files that sbx knows.
  if (!contains(std::array{"bash", "zsh", "fish"}, base_name(shell)))
    arguments.operands.insert(arguments.operands.begin(), "PS1=(sbx) $ ");
  return prepare_command(arguments, true);
}

// Wrong usage is an attempt to run, too. Options are left out of its record: they may set secret values.
int reject_run(const Strings& words, const std::string& message) {
  const auto divider = std::ranges::find(words, "--");
  try {
    if (std::find(words.begin(), divider, "--dry-run") != divider) throw Error(message);
    const Caller caller = current_caller();
    const RunRequest request{.argv = divider == words.end() ? Strings() : Strings(divider + 1, words.end())};
    // An earlier run's report must not be taken for this one's.
    std::optional<std::string> report;
    for (auto word = words.begin(); word != divider && divider != words.end(); ++word) {
      if (word->starts_with("--report=")) report = word->substr(word->find('=') + 1);
      if (*word == "--report" && word + 1 != divider) report = word[1];
    }
    return run_and_report(request, {caller, PolicyPlanner(caller, {request.argv}), {}}, {}, report, message);
  } catch (const std::exception&) {
    warn(message);
    return exit_code::cannot_start;
  }
}

}  // namespace

const Command shell_command{.name = "shell",
                            .summary = "start your shell in a sandbox",
                            .options = shell_options,
                            .prepare = prepare_shell};

const Command run_command{.name = "run",
                          .summary = "run a command in a sandbox, and record it",
                          .operands = "-- PROGRAM [ARG...]",
                          .options = run_options,
                          .prepare = prepare_run,
                          .reject = reject_run};

}  // namespace sbx
