#include "core/audit/run_recorder.hpp"

#include <nlohmann/json.hpp>

#include "core/audit/log_writer.hpp"
#include "core/audit/run_index.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"

namespace sbx {
namespace {

Event facts_event(Literal type, const RunFacts& facts, const Redactor& redactor) {
  Event::Table tags;
  for (const auto& [name, value] : facts.tags)
    tags.emplace_back(redactor.text(name), redactor.value_of(name, value));
  Event event(type, facts.id);
  event.set_text("name", redactor.text(facts.name));
  event.set_time("started", std::chrono::floor<Duration>(facts.started));
  event.set_text("user", redactor.text(facts.user));
  event.set_text("cwd", redactor.text(facts.place.directory));
  event.set_text("workspace", redactor.text(facts.place.workspace));
  event.set_list("argv", redactor.words(facts.argv));
  event.set_name("risk", facts.risk);
  event.set_name("decision", facts.decision);
  event.set_flag("allowed", facts.allowed);
  event.set_flag("approved", !facts.approver.empty());
  event.set_text("via", redactor.text(facts.via));
  event.set_text("approver", redactor.text(facts.approver));
  event.set_text("rule", redactor.text(facts.rule));
  event.set_text("backend", redactor.text(facts.backend));
  event.set_list("gaps", redactor.words(facts.gaps));
  event.set_digest("policy_sha256", facts.policy_sha256);
  event.set_table("tags", tags);
  return event;
}

// Fields that do not apply are left out; the run record shows them as null.
void add_end(Event& event, const RunEnd& end, const Redactor& redactor) {
  const Outcome& outcome = end.outcome;
  event.set_name("outcome", outcome);
  event.set_number("status", exit_code_of(outcome));
  if (const auto* exited = std::get_if<Exited>(&outcome)) event.set_number("exit_code", exited->code);
  if (const auto* signalled = std::get_if<Signalled>(&outcome)) event.set_number("signal", signalled->signal);
  if (const auto* hit = std::get_if<LimitHit>(&outcome)) event.set_text("limit", redactor.text(hit->limit));
  if (const auto* refused = std::get_if<Refused>(&outcome))
    event.set_text("error", redactor.text(refused->message));
  if (const auto* failed = std::get_if<FailedToStart>(&outcome))
    event.set_text("error", redactor.text(failed->message));
  if (!end.usage) return;
  event.set_number("duration_ms", end.usage->wall.count());
  event.set_number("cpu_ms", end.usage->cpu.count());
  event.set_number("max_rss_kb", static_cast<std::int64_t>(end.usage->max_rss_kb));
}

}  // namespace

std::string new_run_id() { return random_hex(8); }

struct RunRecorder::State {
  State(const AuditPolicy& policy, const Caller& caller)
      : directory(policy.dir.value.empty() ? caller.state_dir : policy.dir.value),
        durable(policy.durable.value),
        redactor(caller.environment, policy.redact) {}

  LogWriter& log() {
    if (!writer) writer = std::make_unique<LogWriter>(directory, durable);
    return *writer;
  }

  std::string directory;
  bool durable;
  Redactor redactor;
  std::unique_ptr<LogWriter> writer;
  std::optional<Event> start;  // once it is in the log
};

RunRecorder::RunRecorder(const AuditPolicy& policy, const Caller& caller)
    : state_(std::make_unique<State>(policy, caller)) {}

RunRecorder::~RunRecorder() = default;

void RunRecorder::open() { state_->log(); }

void RunRecorder::not_started(const RunFacts& facts, const RunEnd& end) {
  Event event = std::holds_alternative<Refused>(end.outcome)
                    ? facts_event("run.refused", facts, state_->redactor)
                    : facts_event("run.failed", facts, state_->redactor);
  add_end(event, end, state_->redactor);
  state_->log().append({&event, 1});
}

// With the facts, so that the log says what was approved even if sbx gets no further.
void RunRecorder::approval(const RunFacts& facts, bool granted, std::string_view by) {
  Event event = facts_event("approval", facts, state_->redactor);
  event.set_flag("granted", granted);
  event.set_text("by", state_->redactor.text(by));
  state_->log().mark_alive(facts.id);
  state_->log().append({&event, 1});
}

void RunRecorder::started(const RunFacts& facts) { started_within(facts, 0); }

bool RunRecorder::started_within(const RunFacts& facts, std::uint64_t max_per_hour) {
  const auto has_room = [&](Database& database) {
    if (max_per_hour == 0) return true;
    const Redacted workspace = state_->redactor.text(facts.place.workspace);
    const Time since = current_time() - std::chrono::hours(1);
    return std::cmp_less(RunIndex::count_launched(database, workspace.bytes(), since), max_per_hour);
  };
  Event event = facts_event("run.start", facts, state_->redactor);
  state_->log().mark_alive(facts.id);
  if (!state_->log().append_if({&event, 1}, has_room)) return false;
  state_->start = std::move(event);
  return true;
}

void RunRecorder::file(const RunFacts& facts, std::string_view action, const std::string& path) {
  Event event("file", facts.id);
  event.set_text("action", state_->redactor.text(action));
  event.set_text("path", state_->redactor.text(path));
  state_->log().append({&event, 1});
}

void RunRecorder::ended(const RunFacts& facts, const RunEnd& end) {
  Event event("run.end", facts.id);
  // The facts go in again only if the log lacks them, or has older ones.
  const Event now = facts_event("run.start", facts, state_->redactor);
  const std::optional<Event>& start = state_->start;
  if (!start || start->fields() != now.fields()) event.add_fields_of(now);
  add_end(event, end, state_->redactor);
  state_->log().append({&event, 1});
}

std::string RunRecorder::report(const RunFacts& facts, const RunEnd& end) const {
  Event event = facts_event("run.end", facts, state_->redactor);
  add_end(event, end, state_->redactor);
  return to_json_line(run_record(event.fields(), event.fields()));
}

std::string RunRecorder::redacted(std::string_view text) const { return state_->redactor.text(text).bytes(); }

}  // namespace sbx
