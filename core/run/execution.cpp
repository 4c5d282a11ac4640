#include "core/run/execution.hpp"

#include <cstring>
#include "core/audit/log_writer.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/changes/git/invocation.hpp"
#include "core/inside/cover.hpp"
#include "core/ipc/driver.hpp"
#include "core/model/denial.hpp"
#include "core/observe/hints.hpp"
#include "core/observe/mentions.hpp"
#include "core/observe/network_watch.hpp"
#include "core/observe/private_writes.hpp"
#include "core/observe/tracer.hpp"
#include "core/observe/withheld.hpp"
#include "core/run/announce_gaps.hpp"
#include "core/run/choose_backend.hpp"
#include "core/run/exec_gate.hpp"
#include "core/sys/files.hpp"
#include "core/sys/seccomp.hpp"
#include "core/sys/streams.hpp"

namespace sbx {

Execution::Execution(Attempt& attempt, Plan& plan)
    : attempt_(attempt),
      plan_(plan),
      spec_(plan.spec),
      renames_(plan.spec),
      guarded_files_(plan.spec, [this](const std::string& index) { note_own_write(index); }) {}

void Execution::announce() {
  const RunFacts& facts = attempt_.facts;
  if (const auto warning =
          network_disk_warning(log_settings(attempt_.policy.audit, attempt_.context.caller).directory))
    warn(*warning);
  if (const auto withheld = attempt_.request.file_action.empty() ? notice_of_withheld(spec_) : std::nullopt)
    say(*withheld);
  if (attempt_.request.on_host) return;
  announce_gaps(plan_.choice, attempt_.policy.sandbox, *facts.risk, attempt_.context.caller, facts.place);
  if (attempt_.policy.sandbox.image.origin.layer == Layer::flag &&
      !plan_.choice.backend->abilities.needs_image)
    warn(cat("backend ", facts.backend, " uses no image; add --backend docker or --backend podman"));
  if (!is_confined()) return;
  announce_unheeded_patterns();
  for (const std::string& notice : spec_.notices) warn(notice);
  if (!spec_.notices.empty()) attention_.insert("dropped-setting");
  if (spec_.starts_in_home) {
    note(cat(shell_quote(spec_.place.directory),
             " is not a project directory, so the command starts in its private home; ",
             "use --read . or --workspace . to show it"));
  }
}

// At every run, since whoever wrote a pattern counts on it.
void Execution::announce_unheeded_patterns() const {
  if (can_have_listener()) return;
  const Policy& policy = attempt_.policy;
  const auto announce = [&](std::string_view gap, std::string_view pattern, const Origin& origin,
                            std::string_view effect) {
    if (is_accepted({gap}, policy.sandbox)) return;
    warn(attempt_.recorder().redacted(cat(why_no_listener(), ", so the pattern ", shell_quote(pattern), " (",
                                          origin.describe(), ") ", effect, "; to accept that, add \"", gap,
                                          "\" to sandbox.accept_gaps")));
  };
  for (const SettingList* patterns : {&policy.commands.deny, &policy.commands.ask}) {
    if (!patterns->empty())
      announce("exec-trace", patterns->front().value, patterns->front().origin,
               "and its like judge only the command, not the programs that it starts");
  }
  const auto denial = std::ranges::find_if(spec_.guarded.patterns, [](const GuardedPaths::Pattern& pattern) {
    return pattern.denies && pattern.origin.layer != Layer::built_in;
  });
  if (has_gap("metadata") && !has_gap("denied-paths") && denial != spec_.guarded.patterns.end())
    announce("denied-paths", denial->text, denial->origin,
             "hides nothing that comes to match it during the run");
}

void Execution::say(const Notice& notice) {
  if (plan_.keeper != nullptr && plan_.keeper->tell(notice)) return;
  note(attempt_.recorder().redacted(notice.text));
  attempt_.recorder().queue_hint(attempt_.facts, notice);
  attention_.insert(notice.id);
}

void Execution::prepare_for(const ExecCall& call) {
  if (guards_paths()) guarded_files_.prepare_for(call);
}

Tracer::Observers Execution::observers_for(ExecGate& gate) {
  const bool is_gated = spec_.traces_execs && attempt_.request.file_action.empty();
  Tracer::Observers observers;
  observers.admit = [this, &gate, is_gated](const ExecCall& call) -> Answer {
    if (explainer_) explainer_->observe_exec(call);
    if (path_watch_ && call.id > 1) path_watch_->look();
    const std::optional<std::string> objection =
        is_gated && guards_paths() ? git::objection_to(call, spec_) : std::nullopt;
    return Answer([this, &gate, is_gated, call, objection] {
      const std::optional<bool> is_admitted = is_gated ? gate.decide(call, objection) : true;
      if (is_admitted) *is_admitted ? prepare_for(call) : void(attention_.insert("nested-refused"));
      return is_admitted;
    });
  };
  observers.record = [this, &gate, is_gated](const ExecCall& call) {
    inspector_->note_exec(call);
    trail_.add(call);
    if (is_gated) gate.record(call);
  };
  observers.missed = [this](pid_t, const std::string& path) {
    if (!spec_.files.shows(path)) trail_.add_missed(path);
  };
  observers.write = [this](const FileWrite& write) -> Answer {
    if (path_watch_) path_watch_->note(write);
    if (protected_writes_) protected_writes_->note(write);
    if (changes_) changes_->recorder.note(write);
    return true;
  };
  if (plan_.keeper != nullptr) pass_calls_on(observers);
  if (!explainer_) return observers;
  observers.file = [this](FileAccess access) {
    if (broker_) access.path = broker_->as_at_home(access.path);
    renames_.observe(access);
    explainer_->observe(access);
  };
  return observers;
}

// Some come first since the listener's handlers rely on what they have taken in.
Services Execution::services_beside(SeccompListener& listener, Tracer& tracer, NetworkWatch& network) {
  const auto address_of = [](auto& optional) -> Service* { return optional ? &*optional : nullptr; };
  const bool watches_network =
      is_confined() && !has_gap("loopback") && spec_.network.mode.value != NetworkMode::open;
  if (broker_ || plan_.member || plan_.keeper != nullptr) network.overlook_servers();
  if (changes_) changes_->recorder.meanwhile = [&listener] { listener.receive_waiting(); };
  Services services{attempt_.request.driver,
                    plan_.output ? &plan_.output->relay() : nullptr,
                    address_of(plan_.gateway),
                    plan_.lending ? plan_.lending->service() : nullptr,
                    address_of(path_watch_),
                    plan_.keeper,
                    plan_.member.get(),
                    &listener,
                    &tracer,
                    watches_network ? &network : nullptr,
                    this,
                    &*attempt_.journal,
                    address_of(broker_),
                    protected_writes_ ? &protected_writes_->service() : nullptr,
                    changes_ ? &changes_->recorder : nullptr};
  std::ranges::copy(traffic_.services(), std::back_inserter(services));
  std::erase(services, nullptr);
  return services;
}

Completion Execution::run() {
  const RunRequest& request = attempt_.request;
  RunRecorder& recorder = attempt_.recorder();
  Fd listener_file = plan_.choice.sandbox->take_listener();
  if (request.explain && !listener_file)
    warn("files cannot be traced here; see the gap exec-trace in sbx(1)");
  StatusInside status_inside = status_in_namespace;
  if (const BrokerPlan* brokered = plan_.choice.sandbox->broker_plan()) {
    broker_.emplace(spec_, *brokered, *plan_.loopback, plan_.gateway ? &*plan_.gateway : nullptr);
    status_inside = std::bind_front(&broker::Broker::status_inside, &*broker_);
  }
  if (request.explain) explainer_.emplace(spec_, static_cast<bool>(listener_file), status_inside);

  record_changes(listener_file || (plan_.member && plan_.member->shared.is_traced));
  ExecGate gate(attempt_, [this] { return approve_nested(); });
  Tracer tracer({.path = request.argv[0], .argv = request.argv, .directory = spec_.start_directory()},
                observers_for(gate), broker_ ? spec_.run_as : std::nullopt);
  const bool traces_writes = spec_.traces_writes() || (spec_.traces_execs && has_gap("protected-paths"));
  SeccompListener listener(std::move(listener_file),
                           broker_ ? broker_->handlers(tracer, traces_writes) : tracer.handlers());
  NetworkWatch network(spec_, trail_,
                       broker_ && spec_.gateway.refuses_lookups ? plan_.loopback->lookups()
                                                                : plan_.choice.sandbox->take_lookups(),
                       {[this](const NetEvent& lookup) {
                          if (plan_.keeper == nullptr || !plan_.keeper->tell(lookup))
                            attempt_.recorder().queue_net(attempt_.facts, lookup);
                        },
                        [this](const Notice& notice) { say(notice); }});
  guard_paths();
  if (plan_.keeper != nullptr) serve_members(tracer, network);
  if (plan_.member) observe_through_keeper(observers_for(gate));
  if (request.driver != nullptr)
    request.driver->on_input([&](Bytes length) { recorder.queue_input(attempt_.facts, length); });
  const Services services = services_beside(listener, tracer, network);

  inspector_.emplace(spec_);
  if (protected_writes_)
    inspector_->is_left_alike = std::bind_front(&ProtectedWrites::is_left_alike, &*protected_writes_);
  // Where nothing is traced, the command's own words are all there is to go by.
  if (has_gap("exec-trace")) {
    const ExecCall command{
        .id = 2, .path = request.argv[0], .argv = request.argv, .directory = spec_.start_directory()};
    inspector_->note_exec(command);
    trail_.add(command);
    prepare_for(command);
  }
  if (plan_.box) plan_.box->begin(spec_);
  Completion completion = plan_.choice.sandbox->run(services);
  if (broker_) broker_->amend(completion);
  if (plan_.member) {
    add_notices(
        plan_.member->leave(exit_code_of(completion.end.outcome) != 0, plan_.output->relay().take_outputs()));
    // The broker makes the directories that lead to the host's.
    std::erase_if(completion.left.in_scratch,
                  [this](const std::string& path) { return spec_.files.has_rules_below(path); });
    completion.git_configs.resize(std::min(completion.git_configs.size(), spec_.files.git_configs.size()));
  }
  // Each of its runs has carried its own over.
  if (plan_.keeper != nullptr) completion.git_configs.clear();
  if (request.driver != nullptr) request.driver->on_input({});
  if (changes_) changes_->recorder.stop_watching();
  if (gate.has_let_high_risk_through()) attention_.insert("nested-high-risk");
  if (const int error = plan_.output ? plan_.output->relay().write_error() : 0) {
    warn(cat("the command's output could not be written: ", std::strerror(error)));
    attention_.insert("lost-output");
    completion.end.has_lost_output = true;
  }
  Strings& written = completion.left.in_scratch;
  if (!written.empty()) written = writes_meant_for_host(std::move(written), spec_, trail_.execs());
  if (plan_.output) completion.end.output_dropped = plan_.output->end();
  // The exec that was noted did not come about.
  if (std::holds_alternative<FailedToStart>(completion.end.outcome)) recorder.forget_execs();
  return completion;
}

void Execution::record_changes(bool has_listener) {
  if (!spec_.records_changes) return;
  if (!has_listener) {
    if (!has_gap("undo"))
      note(cat("backend ", attempt_.facts.backend,
               " cannot record changes here, so this run cannot be undone"));
    return;
  }
  changes_.emplace(attempt_.facts, attempt_.policy, attempt_.context.caller);
  // Where only sbx keeps the rules inside a writable directory, the command can break them.
  const bool has_holes = has_gap("protected-paths") || has_gap("denied-paths");
  changes_->recorder.covers = [this, has_holes](const std::string& path) {
    const PathRule* rule = spec_.files.rule_for(path);
    while (has_holes && rule != nullptr && rule->access >= Access::protect)
      rule = spec_.files.rule_above(rule->path);
    const auto holds_it = [&path](const HeldDirectory& held) { return is_within(path, held.path); };
    const bool is_config = std::ranges::count(spec_.files.git_configs, path, &GitConfig::path) > 0;
    return (is_config || (rule != nullptr && rule->access == Access::write)) &&
           !is_within(path, spec_.state_dir) && std::ranges::none_of(spec_.held, holds_it);
  };
}

// Of what sbx does on the command's behalf.
void Execution::note_own_write(const std::string& path) {
  if (changes_) changes_->recorder.note({.kind = FileWrite::Kind::content, .path = path, .thread = -1});
}

void Execution::guard_paths() {
  if (!is_confined()) return;
  protected_writes_.emplace(spec_, !has_gap("protected-paths"));
  if (has_gap("exec-trace") && (has_gap("protected-paths") || spec_.guarded.traces_writes))
    protected_writes_->suspect_all();
  const auto mounts = std::make_shared<Fd>(plan_.choice.sandbox->take_mounts());
  if (!*mounts) return;
  path_watch_.emplace(
      spec_, *protected_writes_, !has_gap("git-config"),
      [this, mounts](const MountStep& step) { return cover_path(*mounts, step, spec_.run_as); },
      [this](const FileAlert& alert) { note_guard_event(alert); });
}

void Execution::note_guard_event(const FileAlert& alert) {
  attempt_.recorder().queue_file(attempt_.facts, alert.action, alert.path);
  // In a session, that mostly happens between two runs.
  if (plan_.keeper == nullptr && alert.action == "denied-path-covered" &&
      covered_.insert(alert.path).second) {
    add_notice(
        Notice{"replaced-path", cat(shell_quote(alert.path),
                                    " was written outside during the run, and sbx hid it again; a program "
                                    "that was already running could have read it for a moment")});
  }
  if (alert.warning.empty()) return;
  warn(attempt_.recorder().redacted(alert.warning));
  attention_.insert("replaced-path");
}

std::vector<FileAlert> Execution::put_protected_back() {
  if (!protected_writes_) return {};
  const bool was_traced =
      !has_gap("exec-trace") && (spec_.traces_writes() || spec_.traces_files || has_gap("protected-paths"));
  for (const std::string& path : was_traced ? Strings() : spec_.files.absent_protected) {
    if (!exists(path)) continue;
    // People make a policy while a server runs, and an untrusted one can only tighten. Nobody makes the
    // others.
    const auto names_it = [&](const ExecCall& call) {
      return mentions(join(call.argv, " ") + script_of(call, spec_), base_name(path));
    };
    if (base_name(path) != ".sbx.toml" || std::ranges::any_of(trail_.execs(), names_it))
      protected_writes_->suspect_made(path);
  }
  return protected_writes_->put_back();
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

void Execution::add_notice(std::optional<Notice> notice) {
  if (!notice || std::ranges::find(notices_, notice->text, &Notice::text) != notices_.end()) return;
  attempt_.recorder().queue_hint(attempt_.facts, *notice);
  notices_.push_back(std::move(*notice));
}

void Execution::add_notices(Notices notices) {
  for (Notice& notice : notices) add_notice(std::move(notice));
}

void Execution::collect_notices(const Completion& completion) {
  const Outcome& outcome = completion.end.outcome;
  const Hindsight run{completion, trail_,
                      std::holds_alternative<FailedToStart>(outcome) ||
                          (std::holds_alternative<Exited>(outcome) && exit_code_of(outcome) != 0),
                      has_gap("protected-paths") || !completion.git_configs.empty(),
                      plan_.choice.backend->abilities.sees_lookups};
  add_notices(guarded_files_.conclude());
  const Notices of_broker = broker_ ? broker_->notices(run.has_failed) : Notices();
  add_notices(of_broker);
  if (plan_.lending) add_notices(plan_.lending->notices());
  add_notices(notices_of_leftovers(spec_, completion));
  if (!is_confined()) return;
  // A trace knows what these can only infer.
  if (!explainer_) {
    if (!completion.left.in_scratch.empty()) add_notice(notice_of_writes(completion.left.in_scratch, spec_));
    const std::optional<Notice> hint =
        attention_.contains("nested-refused") || !of_broker.empty() ? std::nullopt : hint_after(spec_, run);
    add_notice(hint ? hint : hint_for_missed_program(spec_, trail_));
  }
  if (broker_) add_notice(broker_->notice_of_readable_programs());
  add_notices(attempt_.context.planner.advise(spec_, trail_.execs(), run.has_failed));
  // Their own events are in the log.
  std::ranges::move(traffic_.summary().notices(trail_.words(), !explainer_), std::back_inserter(notices_));

  const bool is_explained = !notices_.empty() || !explanation_.denials.empty() ||
                            attention_.contains("blocked-host") || attention_.contains("nested-refused");
  if (!run.has_failed || is_explained) return;
  const std::optional<Notice> guess = guarded_files_.guess();
  add_notice(guess ? guess : guess_after_failure(spec_, run));
  if (notices_.empty() && has_gap("shared-memory") && exit_code_of(outcome) != exit_code::not_found) {
    add_notice(
        Notice{"backend-gap",
               cat(why_no_listener(), ", so the command had no ", has_gap("loopback") ? "loopback, " : "",
                   has_gap("tmp") ? "/tmp, " : "", has_gap("unix-sockets") ? "Unix sockets, " : "",
                   "or System V IPC; if it needs those, run it with one sandbox less")});
  }
}

RunEnd Execution::inspect(const Completion& completion) {
  const RunFacts& facts = attempt_.facts;
  RunRecorder& recorder = attempt_.recorder();
  RunEnd end = completion.end;
  for (std::size_t i = 0; i < completion.git_configs.size(); ++i) {
    if (completion.git_configs[i]) note_own_write(spec_.files.git_configs.at(i).path);
  }
  // The command has run, so a failure here must not be taken for one to start it.
  try {
    alerts_ = plan_.keeper != nullptr ? put_protected_back()
              : plan_.box             ? plan_.box->conclude(spec_, completion)
                          : inspector_->inspect(completion, has_gap("protected-paths"), is_confined(),
                                                put_protected_back());
    if (explainer_) {
      const auto programs_at = std::bind_front(&Explainer::programs_at, &*explainer_);
      explanation_ = explainer_->conclude(completion, traffic_.summary().denials(spec_.argv, programs_at),
                                          renames_.denials());
      recorder.queue_explanation(facts, explanation_);
    }
    if (plan_.keeper == nullptr) collect_notices(completion);
  } catch (const std::exception& failure) {
    alerts_.push_back({.warning = cat("what the command has changed cannot be told: ", message_of(failure))});
  }
  if (changes_)
    add_notices(
        changes_->conclude(recorder, end, spec_.traces_execs && attempt_.request.file_action.empty()));
  for (const FileAlert& one : alerts_) {
    if (!one.action.empty()) recorder.queue_file(facts, one.action, one.path, one.keys);
    if (!one.warning.empty())
      attention_.insert(one.action == "git-config-dropped" ? "dropped-setting" : "protected-path");
  }
  for (const Denial& denial : explanation_.denials)
    attention_.insert(denial.action == "connect"    ? "blocked-host"
                      : denial.action == "request"  ? "blocked-request"
                      : denial.action == "variable" ? "withheld-variable"
                                                    : "hidden-path");
  for (const Notice& notice : notices_) attention_.insert(notice.id);
  end.attention.assign(attention_.begin(), attention_.end());
  return end;
}

void Execution::report(RunResult& result) {
  const RunRecorder& recorder = attempt_.recorder();
  for (const FileAlert& one : alerts_) {
    if (!one.warning.empty()) warn(recorder.redacted(one.warning));
  }
  result.explanation = explanation_;
  if (plan_.box) result.box = plan_.box->box_name();
  for (const Notice& notice : notices_) {
    if (!traffic_.has_said(notice))
      (explainer_ || notice.id == "not-undoable" ? warn : note)(recorder.redacted(notice.text));
  }
  if (!is_confined() || attempt_.request.box_mode == BoxMode::trial) return;

  // It must not go on to say that nothing was denied.
  if (explainer_ && (!explanation_.denials.empty() || notices_.empty())) {
    for (const std::string& line : lines_of(explanation_, result.exit_code == 0))
      warn(recorder.redacted(line));
  }
  if (!explainer_ && attention_.empty() && std::holds_alternative<Exited>(result.outcome) &&
      result.exit_code != 0)
    aside("if the sandbox was in the way, `sbx why` says more");
}

}  // namespace sbx
