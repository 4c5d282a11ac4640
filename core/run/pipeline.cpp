#include "core/run/pipeline.hpp"

#include <fcntl.h>

#include "core/inside/scratch.hpp"
#include "core/ipc/driver.hpp"
#include "core/run/admission.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/signals.hpp"

namespace sbx {
namespace {

Verdict for_host(Verdict verdict, const Setting<bool>& host_commands) {
  if (verdict.decision == Decision::deny) return verdict;
  verdict.decision = host_commands.value ? Decision::ask : Decision::deny;
  verdict.ruling = {"sandbox.host_commands", "it would run outside any sandbox", "sandbox.host_commands",
                    host_commands.origin};
  return verdict;
}

class Run : Attempt {
 public:
  Run(const RunRequest& asked, const RunContext& given)
      : Attempt{asked,
                given,
                {.id = new_run_id(),
                 .name = asked.name,
                 .started = std::chrono::system_clock::now(),
                 .user = user_name(given.caller.uid),
                 .via = asked.via,
                 .argv = asked.argv,
                 .tags = asked.tags,
                 .attempt = asked.attempt,
                 .first_attempt = asked.first_attempt}} {}

  RunResult execute() {
    try {
      if (!request.on_host && request.holding == Holding::none && context.planner.expects_usual_sandbox())
        head_start = context.backends.front()->start_ahead();
      facts.place = context.planner.find_place();
      const Policy policy = load_policy();
      const Verdict verdict = judge(policy);
      if (verdict.decision == Decision::deny) return refuse(verdict, cure_for_denial(verdict.ruling));
      std::optional<Stage> stage(std::in_place, static_cast<Attempt&>(*this), policy);
      Admission admission(*this, policy, stage);
      if (const auto objection = admission.seek_approval(verdict)) return refuse(verdict, *objection);
      if (const auto objection = admission.await_turn()) return close({FailedToStart{*objection}});
      stage->connect();
      if (!record_start(policy.commands.max_per_hour.value))
        return refuse_for_rate(policy.commands.max_per_hour);
      stage->choice().sandbox->await_ready();
      stage->announce();
      if (request.driver != nullptr) request.driver->tell_recorded(facts.id, true);
      return conclude(*stage, stage->run(verdict));
    } catch (const std::exception& failure) {
      return fail(message_of(failure));
    }
  }

  RunResult fail(const std::string& message) {
    if (!journal) journal.emplace(context.planner.fallback_audit(), context.caller);
    return close({FailedToStart{message}});
  }

  void find_place_if_possible() {
    try {
      facts.place = context.planner.find_place();
    } catch (const Error& failure) {
      trace(failure.message());
    }
  }

 private:
  Policy load_policy() {
    Policy policy = context.planner.load_policy(facts.place);
    facts.policy_sha256 = policy.sha256;
    if (Duration& timeout = policy.limits.timeout.value; request.longest.count() > 0)
      timeout = timeout.count() > 0 ? std::min(timeout, request.longest) : request.longest;
    journal.emplace(policy.audit, context.caller);
    for (const std::string& value : net::secret_values(policy, context.caller.environment))
      recorder().learn_secret(value);
    for (const std::string& notice : policy.notices) warn(recorder().redacted(notice));
    return policy;
  }

  Verdict judge(const Policy& policy) {
    Verdict verdict =
        request.file_action.empty()
            ? context.planner.judge(policy, facts.place)
            : Verdict{request.file_action == "read" ? Risk::low : Risk::medium, Decision::allow};
    if (request.on_host) verdict = for_host(std::move(verdict), policy.sandbox.host_commands);
    facts.risk = verdict.risk;
    facts.decision = verdict.decision;
    facts.allowed = verdict.decision == Decision::allow;
    if (!facts.allowed) facts.rule = verdict.ruling.rule;
    trace(cat("run ", facts.id, ": ", name_of(verdict.risk), " risk, ", name_of(verdict.decision)));
    return verdict;
  }

  static std::string cure_for_denial(const Ruling& ruling) {
    return ruling.key.empty() ? "put it in a file, and run that"
                              : cat(ruling.key, " (", ruling.origin.describe(), ") denies it");
  }

  // False where that would be one start too many. Without a log they cannot be counted, so then any is.
  bool record_start(std::uint64_t max_per_hour) {
    bool may_start = max_per_hour == 0;
    journal->record([&](RunRecorder& log) { may_start = log.started_within(facts, max_per_hour); });
    return has_started_ = may_start;
  }

  RunResult conclude(Stage& stage, const Completion& completion) {
    stage.take_stock(completion);
    if (!request.file_action.empty())
      recorder().queue_file(
          facts, request.file_action + (exit_code_of(completion.end.outcome) == 0 ? "" : "-failed"),
          request.file_path);
    RunResult result = close(completion.end);
    result.was_told_to_stop = completion.was_told_to_stop;
    result.wrote_to_scratch = !completion.left_in_scratch.empty();
    stage.report(result);
    // Now, while the kernel takes the sandbox apart.
    recorder().close();
    return result;
  }

  RunResult refuse(const Verdict& verdict, const std::string& objection) {
    return close({Refused{cat("refused (", name_of(verdict.risk), " risk, ", verdict.ruling.rule,
                              "): ", verdict.ruling.reason, "; ", objection)}});
  }

  RunResult refuse_for_rate(const Setting<std::uint64_t>& limit) {
    facts.decision = Decision::deny;
    facts.rule = "commands.max_per_hour";
    facts.allowed = false;
    const std::string reason = journal->has_failed()
                                   ? "runs cannot be counted without the audit log"
                                   : cat("this workspace has used up its hourly limit of ", limit.value);
    return close({Refused{cat("refused (", facts.rule, ", ", limit.origin.describe(), "): ", reason,
                              "; try later, or raise the limit")}});
  }

  void tell(const RunEnd& end) {
    const Outcome& outcome = end.outcome;
    if (const auto* refused = std::get_if<Refused>(&outcome)) warn(recorder().redacted(refused->message));
    if (const auto* failed = std::get_if<FailedToStart>(&outcome)) warn(recorder().redacted(failed->message));
    if (const auto* late = std::get_if<TimedOut>(&outcome))
      warn(cat("timed out after ", format_duration(late->after)));
    if (const auto* hit = std::get_if<LimitHit>(&outcome)) warn(limit_message(hit->limit));
    if (end.output_dropped > 0)
      warn(cat("dropped ", end.output_dropped,
               " bytes of output beyond its limit (limits.output, --max-output)"));
  }

  RunResult close(const RunEnd& end) {
    RunResult result{end.outcome, exit_code_of(end.outcome), facts.id};
    tell(end);
    try {
      journal->record(
          [&](RunRecorder& log) { has_started_ ? log.ended(facts, end) : log.not_started(facts, end); });
    } catch (const std::exception& failure) {
      const bool has_run = has_started_ && !std::holds_alternative<FailedToStart>(end.outcome);
      warn(cat(has_run ? cat("the command ran and ended with status ", result.exit_code, ", but that")
                       : "this attempt",
               " could not be recorded: ", message_of(failure)));
      if (has_run) result.exit_code = exit_code::end_not_recorded;
    }
    if (request.wants_record) result.record = recorder().report(facts, end);
    return result;
  }

  bool has_started_ = false;
};

bool is_worth_retrying(const RunResult& result) {
  const bool has_run = !std::holds_alternative<Refused>(result.outcome) &&
                       !std::holds_alternative<FailedToStart>(result.outcome);
  // Ctrl-C may have reached the command alone.
  return has_run && !result.was_told_to_stop &&
         !contains(std::array{0, exit_code::end_not_recorded, exit_code::signal_base + SIGINT},
                   result.exit_code);
}

}  // namespace

RunResult run_pipeline(const RunRequest& request, const RunContext& context) {
  return Run(request, context).execute();
}

RunResult run_with_retries(RunRequest request, const RunContext& context) {
  if (request.retries == 0) return run_pipeline(request, context);
  constexpr Duration longest_pause{60'000};
  // A run lets go of its streams, and leaves all signals blocked.
  const std::array<Fd, 2> streams{Fd(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)),
                                  Fd(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3))};
  const off_t input_start = ::lseek(STDIN_FILENO, 0, SEEK_CUR);
  const bool loses_input = input_start < 0 && ::isatty(STDIN_FILENO) == 0;
  const InheritedSignals signals;
  for (Duration pause{500};; pause = std::min(2 * pause, longest_pause)) {
    signals.restore();
    RunResult result = run_pipeline(request, context);
    if (request.attempt > request.retries || !is_worth_retrying(result)) return result;
    note(cat("attempt ", request.attempt, " of ", request.retries + 1, " ended with status ",
             result.exit_code, "; trying again in ", format_duration(pause),
             loses_input ? ", without the piped input that it has read" : ""));
    if (!Waiter(request.driver).sleep(pause)) return result;
    if (request.attempt++ == 1) request.first_attempt = result.id;
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) ::dup2(streams[stream].get(), stream);
    if (input_start >= 0) ::lseek(STDIN_FILENO, input_start, SEEK_SET);
  }
}

RunResult fail_attempt(const RunRequest& request, const RunContext& context, const std::string& message) {
  Run run(request, context);
  run.find_place_if_possible();
  return run.fail(message);
}

Rehearsal rehearse(const RunContext& context) {
  const Place place = context.planner.find_place();
  Rehearsal rehearsal{.policy = context.planner.load_policy(place)};
  rehearsal.verdict = context.planner.judge(rehearsal.policy, place);
  rehearsal.spec = context.planner.describe_sandbox(rehearsal.policy, place);
  net::plan_gateway(rehearsal.policy, context.caller.environment);
  SandboxSpec traceless = rehearsal.spec;
  traceless.home.store.clear();
  Choice choice = choose_backend(context.backends, traceless, rehearsal.policy.sandbox, [] {});
  choice.sandbox->await_ready();
  rehearsal.backend = choice.backend->name();
  rehearsal.gaps = std::move(choice.gaps);
  rehearsal.passed_over = std::move(choice.passed_over);
  return rehearsal;
}

}  // namespace sbx
