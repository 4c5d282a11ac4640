#include "core/run/stage.hpp"

#include "core/audit/log_writer.hpp"
#include "core/base/escape.hpp"
#include "core/ipc/driver.hpp"
#include "core/model/denial.hpp"
#include "core/observe/exec_tracer.hpp"
#include "core/observe/hints.hpp"
#include "core/run/choose_backend.hpp"
#include "core/run/exec_gate.hpp"
#include "core/sys/files.hpp"
#include "core/sys/streams.hpp"

namespace sbx {

Stage::Stage(Attempt& attempt, const Policy& policy) : attempt_(attempt), policy_(policy) {
  describe();
  choose();
  RunFacts& facts = attempt.facts;
  facts.backend = choice_.backend->name();
  facts.gaps.clear();
  for (const Gap& gap : choice_.gaps) facts.gaps.emplace_back(gap.id);
  trace(cat("backend ", facts.backend, ", workspace ",
            facts.place.workspace.empty() ? "none" : facts.place.workspace));
}

void Stage::describe() {
  const RunRequest& request = attempt_.request;
  const RunContext& context = attempt_.context;
  const RunFacts& facts = attempt_.facts;
  spec_ = context.planner.describe_sandbox(policy_, facts.place);
  spec_.environment["SBX_RUN_ID"] = facts.id;
  if (OutputTap::is_needed(policy_))
    spec_.streams = output_.emplace(policy_, facts, attempt_.recorder()).relay().streams();
  if (request.on_host) return;
  if (const auto plan = net::plan_gateway(policy_, context.caller.environment, request.explain))
    network_.emplace(context.gateway_program, *plan, spec_, facts, attempt_.recorder());
  for (const std::string& value : net::secret_values(policy_, context.caller.environment))
    replace_secret(spec_, value, "sbx_withheld");
  spec_.watched = paths_to_watch(spec_);
  spec_.traces_files = request.explain;
  if (request.holding != Holding::none)
    held_.emplace(request.holding, request.box, spec_, facts, attempt_.recorder());
  try {
    if (!spec_.home.store.empty()) make_directories(spec_.home.store);
  } catch (const Error& failure) {
    spec_.notices.push_back(cat("the private home is temporary this time: ", failure.message()));
    spec_.home.store.clear();
  }
}

void Stage::choose() {
  const auto open_log = [this] { attempt_.journal->record([](RunRecorder& log) { log.open(); }); };
  const RunContext& context = attempt_.context;
  if (attempt_.request.on_host) {
    choice_ = choose_backend({context.host}, spec_, {}, open_log);
    return;
  }
  try {
    choice_ =
        choose_backend(context.backends, spec_, policy_.sandbox, open_log, std::move(attempt_.head_start));
  } catch (const NeedsCopy& reason) {
    trace(cat("copying the workspace: ", reason.what()));
    held_->turn_into_copies(spec_);
    choice_ = choose_backend(context.backends, spec_, policy_.sandbox, open_log);
  }
}

void Stage::connect() {
  if (network_ && !network_->attach(*choice_.sandbox)) network_.reset();
}

void Stage::announce() const {
  const RunFacts& facts = attempt_.facts;
  if (const auto warning =
          network_disk_warning(log_settings(policy_.audit, attempt_.context.caller).directory))
    warn(*warning);
  if (attempt_.request.on_host) return;
  announce_gaps(choice_, policy_.sandbox, *facts.risk, attempt_.context.caller, facts.place);
  if (policy_.sandbox.image.origin.layer == Layer::flag && !choice_.backend->needs_image())
    warn(cat("backend ", facts.backend, " uses no image; add --backend docker or --backend podman"));
  if (!choice_.backend->confines()) return;
  for (const std::string& notice : spec_.notices) warn(notice);
  if (spec_.starts_in_home) {
    note(cat(shell_quote(spec_.place.directory),
             " is not a project directory, so the command starts in its private home; ",
             "use --read . or --workspace . to show it"));
  }
}

Completion Stage::run(const Verdict& verdict) {
  const RunRequest& request = attempt_.request;
  RunRecorder& recorder = attempt_.recorder();
  ExecGate gate(attempt_.context.planner, policy_, verdict, attempt_.facts, recorder,
                [this] { return approve_nested(); });
  Fd listener = choice_.sandbox->take_exec_listener();
  if (request.explain && !listener) warn("files cannot be traced here; see the gap exec-trace in sbx(1)");
  ExecTracer::Observer observer;
  if (request.explain)
    observer = std::bind_front(&Explainer::observe, &explainer_.emplace(spec_, static_cast<bool>(listener)));
  const auto admit = [&](const ExecCall& call) {
    aftermath_->note_exec(call);
    if (explainer_) explainer_->observe_exec(call);
    return !request.file_action.empty() || gate.admit(call);
  };
  const ExecCall command{.path = request.argv[0], .argv = request.argv, .directory = spec_.start_directory()};
  ExecTracer tracer(std::move(listener), command, admit, observer);

  Services services{&tracer, this, &*attempt_.journal};
  if (network_) services.insert(services.begin(), &network_->service());
  if (output_) services.insert(services.begin(), &output_->relay());
  if (request.driver != nullptr) {
    request.driver->on_input([&](Bytes length) { recorder.queue_input(attempt_.facts, length); });
    services.insert(services.begin(), request.driver);
  }
  aftermath_.emplace(spec_);
  if (held_) held_->begin(spec_);
  Completion completion = choice_.sandbox->run(services);
  if (request.driver != nullptr) request.driver->on_input({});
  if (output_) completion.end.output_dropped = output_->end();
  // The exec that was noted did not come about.
  if (std::holds_alternative<FailedToStart>(completion.end.outcome)) recorder.forget_execs();
  return completion;
}

// --approve answers one question: the command's, or else the first that a program inside raises.
bool Stage::approve_nested() {
  RunFacts& facts = attempt_.facts;
  if (!attempt_.request.approve || !policy_.approval.flag.value || !facts.approver.empty()) return false;
  facts.approver = "flag";
  attempt_.recorder().queue_approval(facts);
  return true;
}

void Stage::started() { output_ ? output_->begin() : release_standard_streams(); }

void Stage::take_stock(const Completion& completion) {
  const RunFacts& facts = attempt_.facts;
  RunRecorder& recorder = attempt_.recorder();
  const bool is_confined = choice_.backend->confines();
  // The command has run, so a failure here must not be taken for one to start it.
  try {
    news_ = held_ ? held_->conclude(spec_, completion)
                  : aftermath_->take_stock(completion, contains(facts.gaps, "protected-paths"), is_confined);
    if (explainer_) {
      const auto programs_at = std::bind_front(&Explainer::programs_at, &*explainer_);
      explanation_ =
          explainer_->conclude(completion, network_ ? network_->summary().denials(spec_.argv, programs_at)
                                                    : std::vector<Denial>());
      recorder.queue_explanation(facts, explanation_);
    } else if (is_confined) {
      hints_ = hints_after(spec_, completion, !contains(facts.gaps, "protected-paths"));
    }
  } catch (const std::exception& failure) {
    news_.push_back({.warning = cat("what the command has changed cannot be told: ", message_of(failure))});
  }
  for (const FileNews& one : news_) {
    if (!one.action.empty()) recorder.queue_file(facts, one.action, one.path, one.keys);
  }
  for (const std::string& hint : hints_) recorder.queue_hint(facts, hint);
}

void Stage::report(RunResult& result) {
  const RunRecorder& recorder = attempt_.recorder();
  for (const FileNews& one : news_) {
    if (!one.warning.empty()) warn(recorder.redacted(one.warning));
  }
  result.explanation = explanation_;
  if (held_) result.box = held_->box_name();
  if (!choice_.backend->confines() || attempt_.request.holding == Holding::trial) return;
  Strings lines = network_ ? network_->summary().lines(spec_.argv, !explainer_) : Strings();
  std::ranges::move(explainer_ ? lines_of(explanation_, result.exit_code != 0) : hints_,
                    std::back_inserter(lines));
  for (const std::string& line : lines) (explainer_ ? warn : note)(recorder.redacted(line));
  if (lines.empty() && std::holds_alternative<Exited>(result.outcome) && result.exit_code != 0)
    aside("if the sandbox was in the way, `sbx why` says more");
}

}  // namespace sbx
