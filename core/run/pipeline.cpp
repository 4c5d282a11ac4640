#include "core/run/pipeline.hpp"

#include <fcntl.h>

#include "core/audit/retention.hpp"
#include "core/inside/scratch.hpp"
#include "core/ipc/driver.hpp"
#include "core/run/admission.hpp"
#include "core/run/execution.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/signals.hpp"

namespace sbx {
namespace {

class Run : Attempt {
 public:
  using Attempt::Attempt;

  RunResult execute(std::unique_ptr<HeadStart> begun) {
    head_start = std::move(begun);
    try {
      assess();
      for (const std::string& notice : policy.notices) warn(recorder().redacted(notice));
      if (verdict.decision == Decision::deny) return refuse(cure_for_denial(verdict.ruling));

      std::unique_ptr<Plan> planned = plan(*this);
      Admission admission(*this, planned);
      if (const auto objection = admission.await_approval()) return refuse(*objection);
      if (const auto objection = admission.await_turn()) return close({FailedToStart{*objection}});
      planned->connect_gateway();
      if (!record_start(policy.commands.max_per_hour.value))
        return refuse_for_rate(policy.commands.max_per_hour);
      planned->choice.sandbox->await_ready();

      Execution execution(*this, *planned);
      execution.announce();
      if (request.driver != nullptr) request.driver->tell(from_run::Recorded{facts.id, true});
      return conclude(execution, execution.run());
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

  RunResult conclude(Execution& execution, const Completion& completion) {
    const RunEnd end = execution.inspect(completion);
    if (!request.file_action.empty())
      recorder().queue_file(
          facts, request.file_action + (exit_code_of(completion.end.outcome) == 0 ? "" : "-failed"),
          request.file_path);
    RunResult result = close(end);
    result.was_told_to_stop = completion.was_told_to_stop;
    result.wrote_to_scratch = !completion.left.in_scratch.empty();
    execution.report(result);
    const bool needs_pruning = is_prune_due();
    // Now, while the kernel takes the sandbox apart.
    recorder().close();
    if (needs_pruning) prune_unasked(policy.audit, context.caller);
    return result;
  }

  bool is_prune_due() try {
    return !journal->has_failed() && recorder().is_prune_due(policy.audit);
  } catch (const Error& failure) {
    trace(failure.message());
    return false;
  }

  RunResult refuse(const std::string& objection) {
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
    RunResult result{end.outcome, end.status(), facts.id};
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
  // First of all, since the sandbox takes longer than all that can be done meanwhile.
  const bool can_guess = !request.on_host && !request.shares_sandbox && request.descriptors.empty() &&
                         context.planner.expects_default_sandbox();
  std::unique_ptr<HeadStart> head_start = can_guess ? context.backends.front()->start_ahead() : nullptr;
  return Run(request, context).execute(std::move(head_start));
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
    if (!InterruptibleSleep(request.driver).sleep(pause)) return result;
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

}  // namespace sbx
