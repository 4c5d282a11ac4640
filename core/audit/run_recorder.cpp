#include "core/audit/run_recorder.hpp"

#include <nlohmann/json.hpp>

#include "core/audit/box_event.hpp"
#include "core/audit/denial_event.hpp"
#include "core/audit/log_writer.hpp"
#include "core/audit/output_events.hpp"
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
  if (facts.attempt == 1) return event;
  event.set_number("attempt", facts.attempt);
  event.set_text("retry_of", redactor.text(facts.first_attempt));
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
  if (end.output_dropped > 0)
    event.set_number("output_dropped", static_cast<std::int64_t>(end.output_dropped));
  if (!end.usage) return;
  event.set_number("duration_ms", end.usage->wall.count());
  event.set_number("cpu_ms", end.usage->cpu.count());
  event.set_number("max_rss_kb", static_cast<std::int64_t>(end.usage->max_rss_kb));
}

// With the facts, so that the log says what was approved even if sbx gets no further.
Event approval_event(const RunFacts& facts, bool granted, std::string_view by, const Redactor& redactor) {
  Event event = facts_event("approval", facts, redactor);
  event.set_flag("granted", granted);
  event.set_text("by", redactor.text(by));
  return event;
}

constexpr std::size_t most_argument_bytes = 64 << 10;

// A linker's arguments can run to megabytes. They are cut after redaction, which needs them whole.
Event exec_event(const std::string& run, const ExecCall& call, Risk risk, const Redactor& redactor) {
  std::vector<Redacted> argv = redactor.words(call.argv);
  std::size_t kept = 0;
  for (std::size_t size = 0; kept < argv.size() && (size < most_argument_bytes); ++kept)
    size += argv[kept].bytes().size() + 1;
  const bool is_cut = kept < argv.size();
  argv.erase(argv.begin() + static_cast<std::ptrdiff_t>(kept), argv.end());

  Event event("exec", run);
  event.set_number("id", call.id);
  event.set_number("parent", call.parent);
  event.set_number("pid", call.pid);
  event.set_number("at_ms", call.at.count());
  event.set_text("path", redactor.text(call.path));
  event.set_list("argv", argv);
  if (is_cut) event.set_flag("truncated", true);
  event.set_text("cwd", redactor.text(call.directory));
  event.set_name("risk", std::optional(risk));
  return event;
}

Event net_event(const std::string& run, const NetEvent& connection, const Redactor& redactor) {
  Event event("net", run);
  event.set_text("host", redactor.text(connection.host));
  event.set_number("port",
                   connection.port != 0 ? std::optional<std::int64_t>(connection.port) : std::nullopt);
  event.set_flag("allowed", !connection.block);
  if (connection.block) event.set_text("reason", redactor.text(name_of(*connection.block)));
  if (!connection.missing_rule.empty())
    event.set_text("missing_rule", redactor.text(connection.missing_rule));
  if (!connection.address.empty()) event.set_text("address", redactor.text(connection.address));
  if (!connection.error.empty()) event.set_text("error", redactor.text(connection.error));
  if (connection.is_inbound) event.set_flag("inbound", true);
  if (!connection.secrets.empty()) event.set_list("secrets", redactor.each(connection.secrets));
  event.set_number("bytes", static_cast<std::int64_t>(connection.sent + connection.received));
  event.set_number("bytes_sent", static_cast<std::int64_t>(connection.sent));
  event.set_number("bytes_received", static_cast<std::int64_t>(connection.received));
  event.set_number("duration_ms", connection.lasted.count());
  return event;
}

// Beyond this, events are dropped while the log cannot be written, and the run's end says so.
constexpr Bytes most_queued = 32 << 20;

}  // namespace

std::string new_run_id() { return random_hex(8); }

struct RunRecorder::State {
  State(const AuditPolicy& policy, const Caller& caller)
      : settings(log_settings(policy, caller)), redactor(caller.environment, policy.redact) {}

  LogWriter& log() {
    if (!writer) writer = std::make_unique<LogWriter>(settings);
    return *writer;
  }

  LogSettings settings;
  Redactor redactor;
  std::unique_ptr<LogWriter> writer;
  void commit_queued(Duration patience) {
    if (queued.empty()) return;
    log().set_patience(patience);
    log().append(queued);
    queued.clear();
    queued_size = 0;
  }

  std::vector<Event> queued;
  Bytes queued_size = 0;
  std::int64_t lost_events = 0;
  std::optional<OutputEvents> output;
  std::optional<Event> start;  // once it is in the log
};

RunRecorder::RunRecorder(const AuditPolicy& policy, const Caller& caller)
    : state_(std::make_unique<State>(policy, caller)) {}

RunRecorder::~RunRecorder() = default;

void RunRecorder::learn_secret(const std::string& value) { state_->redactor.learn(value); }

void RunRecorder::open() { state_->log().prepare_to_append(); }

void RunRecorder::close() { state_->writer.reset(); }

void RunRecorder::not_started(const RunFacts& facts, const RunEnd& end) {
  Event event = std::holds_alternative<Refused>(end.outcome)
                    ? facts_event("run.refused", facts, state_->redactor)
                    : facts_event("run.failed", facts, state_->redactor);
  add_end(event, end, state_->redactor);
  state_->log().append({&event, 1});
}

void RunRecorder::approval(const RunFacts& facts, bool granted, std::string_view by) {
  const Event event = approval_event(facts, granted, by, state_->redactor);
  state_->log().mark_alive(facts.id);
  state_->log().append({&event, 1});
}

void RunRecorder::waiting(const RunFacts& facts, std::string_view awaited) {
  Event event = facts_event("run.waiting", facts, state_->redactor);
  event.set_text("for", state_->redactor.text(awaited));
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

void RunRecorder::queue_file(const RunFacts& facts, std::string_view action, const std::string& path,
                             const Strings& keys) {
  Event event("file", facts.id);
  event.set_text("action", state_->redactor.text(action));
  event.set_text("path", state_->redactor.text(path));
  if (!keys.empty()) event.set_list("keys", state_->redactor.each(keys));
  state_->queued.push_back(std::move(event));
}

void RunRecorder::queue_input(const RunFacts& facts, Bytes length) {
  state_->queued.emplace_back(Event("input", facts.id))
      .set_number("length", static_cast<std::int64_t>(length));
  state_->queued_size += 100;
}

void RunRecorder::queue_hint(const RunFacts& facts, const std::string& text) {
  state_->queued.emplace_back(Event("hint", facts.id)).set_text("text", state_->redactor.text(text));
}

void RunRecorder::queue_box(const RunFacts& facts, const BoxChange& change) {
  state_->queued.push_back(box_event(facts.id, change, facts.user, state_->redactor));
}

void RunRecorder::queue_explanation(const RunFacts& facts, const Explanation& explanation) {
  for (const Denial& denial : explanation.denials)
    state_->queued.push_back(denial_event(facts.id, denial, state_->redactor));
  Event& event = state_->queued.emplace_back(Event("explanation", facts.id));
  event.set_flag("files_traced", explanation.covers_files);
  event.set_list("withheld", state_->redactor.each(explanation.withheld_variables));
}

void RunRecorder::ended(const RunFacts& facts, const RunEnd& end) {
  Event event("run.end", facts.id);
  // The facts go in again only if the log lacks them, or has older ones.
  const Event now = facts_event("run.start", facts, state_->redactor);
  const std::optional<Event>& start = state_->start;
  if (!start || start->fields() != now.fields()) event.add_fields_of(now);
  add_end(event, end, state_->redactor);
  if (state_->lost_events > 0) event.set_number("lost_events", state_->lost_events);
  state_->queued.push_back(std::move(event));
  state_->commit_queued(default_patience);
  if (state_->lost_events > 0)
    throw Error(cat(state_->lost_events, " of its events were lost while the log could not be written"));
}

void RunRecorder::queue_exec(const RunFacts& facts, const ExecCall& call, Risk risk, const Ruling* refusal) {
  if (state_->queued_size > (refusal == nullptr ? most_queued : most_queued * 2)) {
    ++state_->lost_events;
    return;
  }
  const Redactor& redactor = state_->redactor;
  Event& event = state_->queued.emplace_back(exec_event(facts.id, call, risk, redactor));
  event.set_flag("allowed", refusal == nullptr);
  std::size_t size = 0;
  for (const std::string& word : call.argv) size += word.size();
  state_->queued_size += 300 + std::min(size, most_argument_bytes);
  if (refusal == nullptr) return;
  event.set_text("rule", redactor.text(refusal->rule));

  Event& denial = state_->queued.emplace_back(Event("denial", facts.id));
  denial.set_word("action", "exec");
  denial.set_number("exec", call.id);
  denial.set_text("rule", redactor.text(refusal->rule));
  denial.set_text("reason", redactor.text(refusal->reason));
}

void RunRecorder::queue_net(const RunFacts& facts, const NetEvent& connection) {
  if (state_->queued_size > most_queued) {
    ++state_->lost_events;
    return;
  }
  state_->queued.push_back(net_event(facts.id, connection, state_->redactor));
  state_->queued_size += 1000;
}

void RunRecorder::queue_approval(const RunFacts& facts) {
  state_->queued.push_back(approval_event(facts, true, facts.approver, state_->redactor));
}

void RunRecorder::queue_output(const RunFacts& facts, const OutputPiece& piece) {
  if (!state_->output) state_->output.emplace(state_->redactor, facts.id);
  const std::size_t before = state_->queued.size();
  state_->output->take(piece, state_->queued);
  if (state_->queued.size() > before) state_->queued_size += piece.bytes.size() + 200;
}

void RunRecorder::end_output() {
  if (state_->output) state_->output->finish(state_->queued);
}

Bytes RunRecorder::queued_size() const { return state_->queued_size; }

void RunRecorder::flush() { state_->commit_queued(Duration(20)); }

void RunRecorder::forget_execs() {
  std::erase_if(state_->queued, [](const Event& event) { return event.fields()["type"] == "exec"; });
}

void RunRecorder::forget_queued() {
  state_->queued.clear();
  state_->queued_size = 0;
}

std::string RunRecorder::report(const RunFacts& facts, const RunEnd& end) const {
  Event event = facts_event("run.end", facts, state_->redactor);
  add_end(event, end, state_->redactor);
  return to_json_line(run_record(event.fields(), event.fields()));
}

Strings RunRecorder::redacted(const Strings& argv) const {
  Strings words;
  for (const Redacted& word : state_->redactor.words(argv)) words.push_back(word.bytes());
  return words;
}

std::string RunRecorder::redacted(std::string_view text) const { return state_->redactor.text(text).bytes(); }

}  // namespace sbx
