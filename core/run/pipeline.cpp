#include "core/run/pipeline.hpp"

#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/explain/explainer.hpp"
#include "core/explain/text.hpp"
#include "core/limits/message.hpp"
#include "core/process/streams.hpp"
#include "core/run/announce.hpp"
#include "core/run/approval.hpp"
#include "core/run/choose_backend.hpp"
#include "core/run/exec_gate.hpp"
#include "core/run/held_changes.hpp"
#include "core/run/hints.hpp"
#include "core/run/journal.hpp"
#include "core/run/network_access.hpp"
#include "core/run/output_tap.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"
#include "core/terminal/prompt.hpp"
#include "core/trace/exec_tracer.hpp"

namespace sbx {
namespace {

class Run final : Service {
 public:
  Run(const RunRequest& request, const RunContext& context)
      : request_(request),
        context_(context),
        facts_{.id = new_run_id(),
               .name = request.name,
               .started = std::chrono::system_clock::now(),
               .user = user_name(context.caller.uid),
               .via = request.via,
               .argv = request.argv,
               .tags = request.tags} {}

  RunResult execute() {
    try {
      facts_.place = context_.planner.find_place();
      const Policy policy = load_policy();
      const Verdict verdict = judge(policy);
      if (verdict.decision == Decision::deny)
        return refuse(verdict,
                      verdict.ruling.key.empty()
                          ? "put it in a file, and run that"
                          : cat(verdict.ruling.key, " (", verdict.ruling.origin.describe(), ") denies it"));
      SandboxSpec spec = describe_sandbox(policy);
      const Choice choice = choose(spec, policy);
      if (const auto objection = seek_approval(verdict, policy, spec, choice))
        return refuse(verdict, *objection);
      if (network_ && !network_->attach(*choice.sandbox)) network_.reset();
      if (!record_start(policy.commands.max_per_hour.value))
        return refuse_for_rate(policy.commands.max_per_hour);
      announce(choice, spec, policy);
      return conclude(supervise(*choice.sandbox, spec, policy, verdict), spec, choice);
    } catch (const std::exception& failure) {
      return fail(message_of(failure));
    }
  }

  RunResult fail(const std::string& message) {
    if (!journal_) journal_.emplace(context_.planner.fallback_audit(), context_.caller);
    return close({FailedToStart{message}});
  }

  void find_place_if_possible() {
    try {
      facts_.place = context_.planner.find_place();
    } catch (const Error& failure) {
      trace(failure.message());
    }
  }

 private:
  RunRecorder& recorder() { return journal_->recorder(); }

  Policy load_policy() {
    Policy policy = context_.planner.load_policy(facts_.place);
    facts_.policy_sha256 = policy.sha256;
    journal_.emplace(policy.audit, context_.caller);
    for (const std::string& value : net::secret_values(policy, context_.caller.environment))
      recorder().learn_secret(value);
    for (const std::string& notice : policy.notices) warn(recorder().redacted(notice));
    return policy;
  }

  Verdict judge(const Policy& policy) {
    Verdict verdict = context_.planner.judge(policy, facts_.place);
    facts_.risk = verdict.risk;
    facts_.decision = verdict.decision;
    facts_.allowed = verdict.decision == Decision::allow;
    if (!facts_.allowed) facts_.rule = verdict.ruling.rule;
    trace(cat("run ", facts_.id, ": ", name_of(verdict.risk), " risk, ", name_of(verdict.decision)));
    return verdict;
  }

  SandboxSpec describe_sandbox(const Policy& policy) {
    SandboxSpec spec = context_.planner.describe_sandbox(policy, facts_.place);
    spec.environment["SBX_RUN_ID"] = facts_.id;
    if (const auto plan = net::plan_gateway(policy, context_.caller.environment, request_.explain))
      network_.emplace(context_.gateway_program, *plan, spec, facts_, recorder());
    for (const std::string& value : net::secret_values(policy, context_.caller.environment))
      replace_secret(spec, value, "sbx_withheld");
    if (OutputTap::is_needed(policy))
      spec.streams = output_.emplace(policy, facts_, recorder()).relay().streams();
    spec.watched = paths_to_watch(spec);
    spec.traces_files = request_.explain;
    if (request_.holding != Holding::none) held_.emplace(request_.holding, request_.box, spec, facts_, recorder());
    try {
      if (!spec.home.store.empty()) make_directories(spec.home.store);
    } catch (const Error& failure) {
      spec.notices.push_back(cat("the private home is temporary this time: ", failure.message()));
      spec.home.store.clear();
    }
    return spec;
  }

  Choice choose(SandboxSpec& spec, const Policy& policy) {
    const auto attempt = [&] {
      return choose_backend(context_.backends, spec, policy.sandbox,
                            [this] { journal_->record([](RunRecorder& log) { log.open(); }); });
    };
    Choice choice;
    try {
      choice = attempt();
    } catch (const NeedsCopy& reason) {
      trace(cat("copying the workspace: ", reason.what()));
      held_->turn_into_copies(spec);
      choice = attempt();
    }
    facts_.backend = choice.backend->name();
    for (const Gap& gap : choice.gaps) facts_.gaps.emplace_back(gap.id);
    trace(cat("backend ", facts_.backend, ", workspace ",
              facts_.place.workspace.empty() ? "none" : facts_.place.workspace));
    return choice;
  }

  // Nothing if the command may run, else why not.
  std::optional<std::string> seek_approval(const Verdict& verdict, const Policy& whole,
                                           const SandboxSpec& spec, const Choice& choice) {
    const ApprovalPolicy& policy = whole.approval;
    if (verdict.decision == Decision::allow) return std::nullopt;
    if (request_.approve && policy.flag.value) return take_answer(true, "flag");
    if (const auto answer = policy.prompt.value
                                ? ask_yes_or_no(approval_question(verdict, whole.env, spec, choice))
                                : std::nullopt) {
      return take_answer(*answer, "terminal");
    }
    if (policy.flag.value) return "it needs approval: add --approve if you mean it";
    return cat("it needs approval", policy.prompt.value ? " at a terminal" : "",
               ", and --approve is not honoured (", policy.flag.origin.describe(), ')');
  }

  std::optional<std::string> take_answer(bool is_yes, const std::string& by) {
    journal_->record([&](RunRecorder& log) { log.approval(facts_, is_yes, by); });
    if (!is_yes) return "it was not approved";
    facts_.approver = by;
    facts_.allowed = true;
    return std::nullopt;
  }

  // False where that would be one start too many. Without a log they cannot be counted, so then any is.
  bool record_start(std::uint64_t max_per_hour) {
    bool may_start = max_per_hour == 0;
    journal_->record([&](RunRecorder& log) { may_start = log.started_within(facts_, max_per_hour); });
    return has_started_ = may_start;
  }

  RunResult refuse_for_rate(const Setting<std::uint64_t>& limit) {
    facts_.decision = Decision::deny;
    facts_.rule = "commands.max_per_hour";
    facts_.allowed = false;
    const std::string reason = journal_->has_failed()
                                   ? "runs cannot be counted without the audit log"
                                   : cat("this workspace has used up its hourly limit of ", limit.value);
    return close({Refused{cat("refused (", facts_.rule, ", ", limit.origin.describe(), "): ", reason,
                              "; try later, or raise the limit")}});
  }

  void announce(const Choice& choice, const SandboxSpec& spec, const Policy& policy) const {
    announce_gaps(choice, policy.sandbox, *facts_.risk, context_.caller, facts_.place);
    if (const Setting<std::string>& image = policy.sandbox.image;
        image.origin.layer == Layer::flag && !choice.backend->needs_image())
      warn(cat("backend ", facts_.backend, " uses no image; add --backend docker or --backend podman"));
    if (!choice.backend->confines()) return;
    for (const std::string& notice : spec.notices) warn(notice);
    if (spec.starts_in_home) {
      note(cat(shell_quote(spec.place.directory),
               " is not a project directory, so the command starts in its private home; ",
               "use --read . or --workspace . to show it"));
    }
  }

  Completion supervise(Sandbox& sandbox, const SandboxSpec& spec, const Policy& policy,
                       const Verdict& verdict) {
    ExecGate gate(context_.planner, policy, verdict, facts_, recorder(),
                  [&] { return approve_nested(policy.approval); });
    const ExecCall command{.path = facts_.argv[0], .argv = facts_.argv, .directory = spec.start_directory()};
    Fd listener = sandbox.take_exec_listener();
    if (request_.explain && !listener) warn("files cannot be traced here; see the gap exec-trace in sbx(1)");
    ExecTracer::Observer observer;
    if (request_.explain) observer = std::bind_front(&Explainer::observe, &explainer_.emplace(spec, static_cast<bool>(listener)));
    const auto admit = [&](const ExecCall& call) {
      aftermath_->note_exec(call);
      if (explainer_) explainer_->observe_exec(call);
      return gate.admit(call);
    };
    ExecTracer tracer(std::move(listener), command, admit, observer);
    aftermath_.emplace(spec);
    if (held_) held_->begin(spec);
    Services services{&tracer, this, &*journal_};
    if (network_) services.insert(services.begin(), &network_->service());
    if (output_) services.insert(services.begin(), &output_->relay());

    Completion completion = sandbox.run(services);
    if (output_) completion.end.output_dropped = output_->end();
    // The exec that was noted did not come about.
    if (std::holds_alternative<FailedToStart>(completion.end.outcome)) recorder().forget_execs();
    return completion;
  }

  // --approve answers one question: the command's, or else the first that a program inside raises.
  bool approve_nested(const ApprovalPolicy& policy) {
    if (!request_.approve || !policy.flag.value || !facts_.approver.empty()) return false;
    facts_.approver = "flag";
    recorder().queue_approval(facts_);
    return true;
  }

  void started() override { output_ ? output_->begin() : release_standard_streams(); }

  RunResult conclude(const Completion& completion, const SandboxSpec& spec, const Choice& choice) {
    const std::vector<FileNews> news = take_stock(completion, spec, choice);
    for (const FileNews& one : news) {
      if (!one.action.empty()) recorder().queue_file(facts_, one.action, one.path, one.keys);
    }
    Explanation explanation;
    if (explainer_) {
      const auto programs_at = std::bind_front(&Explainer::programs_at, &*explainer_);
      explanation = explainer_->conclude(completion, network_ ? network_->summary().denials(spec.argv, programs_at) : std::vector<Denial>());
      recorder().queue_explanation(facts_, explanation);
    }
    const Strings hints = choice.backend->confines() && !explainer_ ? hints_after(spec, completion) : Strings();
    for (const std::string& hint : hints) recorder().queue_hint(facts_, hint);
    RunResult result = close(completion.end);
    for (const FileNews& one : news) {
      if (!one.warning.empty()) warn(recorder().redacted(one.warning));
    }
    result.explanation = std::move(explanation);
    if (held_) result.box = held_->box_name();
    if (choice.backend->confines() && request_.holding != Holding::trial) advise(spec, result, hints);
    return result;
  }

  // The command has run, so a failure here must not be taken for one to start it.
  std::vector<FileNews> take_stock(const Completion& completion, const SandboxSpec& spec, const Choice& choice) {
    try {
      if (held_) return held_->conclude(spec, completion);
      return aftermath_->take_stock(completion, contains(facts_.gaps, "protected-paths"), choice.backend->confines());
    } catch (const std::exception& failure) {
      return {{.warning = cat("what the command has changed cannot be told: ", message_of(failure))}};
    }
  }

  void advise(const SandboxSpec& spec, const RunResult& result, const Strings& hints) {
    Strings lines = network_ ? network_->summary().lines(spec.argv, !explainer_) : Strings();
    std::ranges::move(explainer_ ? lines_of(result.explanation, result.exit_code != 0) : hints,
                      std::back_inserter(lines));
    for (const std::string& line : lines) (explainer_ ? warn : note)(recorder().redacted(line));
    if (lines.empty() && std::holds_alternative<Exited>(result.outcome) && result.exit_code != 0)
      aside("if the sandbox was in the way, `sbx why` says more");
  }

  RunResult refuse(const Verdict& verdict, const std::string& objection) {
    return close({Refused{cat("refused (", name_of(verdict.risk), " risk, ", verdict.ruling.rule,
                              "): ", verdict.ruling.reason, "; ", objection)}});
  }

  void tell(const Outcome& outcome) {
    if (const auto* refused = std::get_if<Refused>(&outcome)) warn(recorder().redacted(refused->message));
    if (const auto* failed = std::get_if<FailedToStart>(&outcome)) warn(recorder().redacted(failed->message));
    if (const auto* late = std::get_if<TimedOut>(&outcome))
      warn(cat("timed out after ", format_duration(late->after)));
    if (const auto* hit = std::get_if<LimitHit>(&outcome)) warn(limit_message(hit->limit));
  }

  RunResult close(const RunEnd& end) {
    RunResult result{end.outcome, exit_code_of(end.outcome)};
    tell(end.outcome);
    if (end.output_dropped > 0)
      warn(cat("dropped ", end.output_dropped,
               " bytes of output beyond its limit (limits.output, --max-output)"));
    try {
      journal_->record(
          [&](RunRecorder& log) { has_started_ ? log.ended(facts_, end) : log.not_started(facts_, end); });
    } catch (const std::exception& failure) {
      const bool has_run = has_started_ && !std::holds_alternative<FailedToStart>(end.outcome);
      warn(cat(has_run ? cat("the command ran and ended with status ", result.exit_code, ", but that")
                       : "this attempt",
               " could not be recorded: ", message_of(failure)));
      if (has_run) result.exit_code = exit_code::end_not_recorded;
    }
    if (request_.wants_record) result.record = recorder().report(facts_, end);
    return result;
  }

  const RunRequest& request_;
  const RunContext& context_;
  RunFacts facts_;
  std::optional<Journal> journal_;
  std::optional<OutputTap> output_;
  std::optional<NetworkAccess> network_;
  std::optional<HeldChanges> held_;
  std::optional<Aftermath> aftermath_;
  std::optional<Explainer> explainer_;
  bool has_started_ = false;
};

}  // namespace

RunResult run_pipeline(const RunRequest& request, const RunContext& context) {
  return Run(request, context).execute();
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
  rehearsal.backend = choice.backend->name();
  rehearsal.gaps = std::move(choice.gaps);
  rehearsal.passed_over = std::move(choice.passed_over);
  return rehearsal;
}

}  // namespace sbx
