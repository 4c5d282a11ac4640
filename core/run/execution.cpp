#include "core/run/execution.hpp"

#include "core/audit/log_writer.hpp"
#include "core/base/escape.hpp"
#include "core/ipc/driver.hpp"
#include "core/model/denial.hpp"
#include "core/observe/hints.hpp"
#include "core/observe/tracer.hpp"
#include "core/run/choose_backend.hpp"
#include "core/run/exec_gate.hpp"
#include "core/sys/files.hpp"
#include "core/sys/streams.hpp"

namespace sbx {

void Execution::announce() const {
  const RunFacts& facts = attempt_.facts;
  if (const auto warning =
          network_disk_warning(log_settings(attempt_.policy.audit, attempt_.context.caller).directory))
    warn(*warning);
  if (attempt_.request.on_host) return;
  announce_gaps(plan_.choice, attempt_.policy.sandbox, *facts.risk, attempt_.context.caller, facts.place);
  if (attempt_.policy.sandbox.image.origin.layer == Layer::flag &&
      !plan_.choice.backend->abilities.needs_image)
    warn(cat("backend ", facts.backend, " uses no image; add --backend docker or --backend podman"));
  if (!is_confined()) return;
  for (const std::string& notice : spec_.notices) warn(notice);
  if (spec_.starts_in_home) {
    note(cat(shell_quote(spec_.place.directory),
             " is not a project directory, so the command starts in its private home; ",
             "use --read . or --workspace . to show it"));
  }
}

Completion Execution::run() {
  const RunRequest& request = attempt_.request;
  RunRecorder& recorder = attempt_.recorder();
  Fd listener_file = plan_.choice.sandbox->take_listener();
  if (request.explain && !listener_file)
    warn("files cannot be traced here; see the gap exec-trace in sbx(1)");
  if (request.explain) explainer_.emplace(spec_, static_cast<bool>(listener_file));

  ExecGate gate(attempt_, [this] { return approve_nested(); });
  const bool is_gated = spec_.traces_execs && request.file_action.empty();
  Tracer::Observers observers{.admit =
                                  [&](const ExecCall& call) {
                                    if (explainer_) explainer_->observe_exec(call);
                                    return !is_gated || gate.admit(call);
                                  },
                              .record =
                                  [&](const ExecCall& call) {
                                    inspector_->note_exec(call);
                                    if (is_gated) gate.record(call);
                                  }};
  if (explainer_) {
    observers.file = [this](const FileAccess& access) {
      renames_.observe(access);
      explainer_->observe(access);
    };
  }
  Tracer tracer({.path = request.argv[0], .argv = request.argv, .directory = spec_.start_directory()},
                observers);
  SeccompListener listener(std::move(listener_file), tracer.handlers());

  Services services{&listener, this, &*attempt_.journal};
  if (plan_.gateway) services.insert(services.begin(), &*plan_.gateway);
  if (plan_.output) services.insert(services.begin(), &plan_.output->relay());
  if (request.driver != nullptr) {
    request.driver->on_input([&](Bytes length) { recorder.queue_input(attempt_.facts, length); });
    services.insert(services.begin(), request.driver);
  }
  inspector_.emplace(spec_);
  // Where nothing is traced, the command's own words are all there is to go by.
  if (contains(attempt_.facts.gaps, "exec-trace")) inspector_->note_exec({.id = 2, .argv = request.argv});
  if (plan_.box) plan_.box->begin(spec_);
  Completion completion = plan_.choice.sandbox->run(services);
  if (request.driver != nullptr) request.driver->on_input({});
  if (plan_.output) completion.end.output_dropped = plan_.output->end();
  // The exec that was noted did not come about.
  if (std::holds_alternative<FailedToStart>(completion.end.outcome)) recorder.forget_execs();
  return completion;
}

// --approve answers one question: the command's, or else the first that a program inside raises.
bool Execution::approve_nested() {
  RunFacts& facts = attempt_.facts;
  if (!attempt_.request.approve || !attempt_.policy.approval.flag.value || !facts.approver.empty())
    return false;
  facts.approver = "flag";
  attempt_.recorder().queue_approval(facts);
  return true;
}

void Execution::started() { plan_.output ? plan_.output->begin() : release_standard_streams(); }

void Execution::inspect(const Completion& completion) {
  const RunFacts& facts = attempt_.facts;
  RunRecorder& recorder = attempt_.recorder();
  // The command has run, so a failure here must not be taken for one to start it.
  try {
    alerts_ = plan_.box
                  ? plan_.box->conclude(spec_, completion)
                  : inspector_->inspect(completion, contains(facts.gaps, "protected-paths"), is_confined());
    if (explainer_) {
      const auto programs_at = std::bind_front(&Explainer::programs_at, &*explainer_);
      explanation_ = explainer_->conclude(completion, plan_.connections.denials(spec_.argv, programs_at),
                                          renames_.denials());
      recorder.queue_explanation(facts, explanation_);
    } else if (is_confined()) {
      hints_ = hints_after(spec_, completion, !contains(facts.gaps, "protected-paths"));
    }
  } catch (const std::exception& failure) {
    alerts_.push_back({.warning = cat("what the command has changed cannot be told: ", message_of(failure))});
  }
  for (const FileAlert& one : alerts_) {
    if (!one.action.empty()) recorder.queue_file(facts, one.action, one.path, one.keys);
  }
  for (const std::string& hint : hints_) recorder.queue_hint(facts, hint);
}

void Execution::report(RunResult& result) {
  const RunRecorder& recorder = attempt_.recorder();
  for (const FileAlert& one : alerts_) {
    if (!one.warning.empty()) warn(recorder.redacted(one.warning));
  }
  result.explanation = explanation_;
  if (plan_.box) result.box = plan_.box->box_name();
  if (!is_confined() || attempt_.request.box_mode == BoxMode::trial) return;
  Strings lines = plan_.connections.lines(spec_.argv, !explainer_);
  std::ranges::move(explainer_ ? lines_of(explanation_, result.exit_code != 0) : hints_,
                    std::back_inserter(lines));
  for (const std::string& line : lines) (explainer_ ? warn : note)(recorder.redacted(line));
  if (lines.empty() && std::holds_alternative<Exited>(result.outcome) && result.exit_code != 0)
    aside("if the sandbox was in the way, `sbx why` says more");
}

}  // namespace sbx
