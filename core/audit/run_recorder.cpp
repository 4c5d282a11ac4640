#include "core/audit/run_recorder.hpp"

#include <nlohmann/json.hpp>

#include "core/audit/log_writer.hpp"
#include "core/audit/other_events.hpp"
#include "core/audit/output_events.hpp"
#include "core/audit/retention.hpp"
#include "core/audit/run_event.hpp"
#include "core/audit/run_index.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"

namespace sbx {
namespace {

// Beyond this, events are dropped while the log cannot be written, and the run's end says so.
constexpr Bytes most_queued = 32 << 20, kept_for_refusals = 4 << 20;

}  // namespace

std::string new_run_id() { return random_hex(8); }

struct RunRecorder::State {
  State(const AuditPolicy& policy, const Caller& caller)
      : settings(log_settings(policy, caller)), redactor(caller.environment, policy.redact) {}

  LogWriter& log() {
    if (!writer) writer = std::make_unique<LogWriter>(settings);
    return *writer;
  }

  void queue(Event event) {
    queued_size += event.memory();
    queued.push_back(std::move(event));
  }

  // For the events that a command can make without end. If there is none, one is counted as lost.
  bool has_room(Bytes most = most_queued) {
    lost_events += queued_size > most ? 1 : 0;
    return queued_size <= most;
  }

  void commit_queued(Duration timeout) {
    if (queued.empty()) return;
    log().set_timeout(timeout);
    log().append(queued);
    queued.clear();
    queued_size = 0;
  }

  LogSettings settings;
  Redactor redactor;
  std::unique_ptr<LogWriter> writer;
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

void RunRecorder::learn_given(const Environment& variables, const Strings& argv) {
  state_->redactor.learn_given(variables);
  state_->redactor.learn_within(join(argv, {&word_break, 1}));
}

void RunRecorder::open() { state_->log().prepare_to_append(); }

void RunRecorder::close() { state_->writer.reset(); }

bool RunRecorder::is_prune_due(const AuditPolicy& policy) const {
  return state_->writer && sbx::is_prune_due(state_->writer->database(), policy);
}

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

bool RunRecorder::started_within(const RunFacts& facts, std::uint64_t max_per_hour) {
  const auto has_room = [&](Database& database) {
    if (max_per_hour == 0) return true;
    const Redacted workspace = state_->redactor.text(facts.place.workspace);
    return std::cmp_less(RunIndex::count_launched(database, workspace.bytes()), max_per_hour);
  };
  Event event = facts_event("run.start", facts, state_->redactor);
  state_->log().mark_alive(facts.id);
  if (!state_->log().append_if({&event, 1}, has_room)) return false;
  state_->start = std::move(event);
  return true;
}

void RunRecorder::queue_file(const RunFacts& facts, std::string_view action, const std::string& path,
                             const Strings& keys) {
  state_->queued.push_back(file_event(facts.id, action, path, keys, state_->redactor));
}

void RunRecorder::queue_input(const RunFacts& facts, Bytes length) {
  state_->queued.emplace_back(Event("input", facts.id))
      .set_number("length", static_cast<std::int64_t>(length));
  state_->queued_size += 100;
}

void RunRecorder::queue_hint(const RunFacts& facts, const Notice& notice) {
  Event& event = state_->queued.emplace_back(Event("hint", facts.id));
  event.set_text("id", state_->redactor.text(notice.id));
  event.set_text("text", state_->redactor.text(notice.text));
}

void RunRecorder::queue_box(const RunFacts& facts, const BoxChange& change) {
  state_->queued.push_back(box_event(facts.id, change, facts.user, state_->redactor));
}

void RunRecorder::queue_explanation(const RunFacts& facts, const Explanation& explanation) {
  for (const Denial& denial : explanation.denials)
    state_->queued.push_back(denial_event(facts.id, denial, state_->redactor));
  state_->queued.push_back(explanation_event(facts.id, explanation, state_->redactor));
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
  state_->commit_queued(default_lock_timeout);
  if (state_->lost_events > 0)
    throw Error(cat(state_->lost_events, " of its events were lost while the log could not be written"));
}

void RunRecorder::queue_exec(const RunFacts& facts, const ExecCall& call, Risk risk, const Ruling* refusal) {
  // A flood of allowed programs must not crowd a refusal out.
  if (!state_->has_room(refusal == nullptr ? most_queued - kept_for_refusals : most_queued)) return;
  state_->queue(exec_event(facts.id, call, risk, refusal, state_->redactor));
  if (refusal != nullptr) state_->queue(exec_denial_event(facts.id, call, *refusal, state_->redactor));
}

void RunRecorder::queue_net(const RunFacts& facts, const NetEvent& connection) {
  if (state_->has_room()) state_->queue(net_event(facts.id, connection, state_->redactor));
}

void RunRecorder::queue_http(const RunFacts& facts, const HttpEvent& request) {
  if (state_->has_room(request.refusal.empty() ? most_queued - kept_for_refusals : most_queued))
    state_->queue(http_event(facts.id, request, state_->redactor));
}

void RunRecorder::queue_change(const RunFacts& facts, const FileChange& change) {
  state_->queue(change_event(facts.id, change, state_->redactor));
}

void RunRecorder::queue_credential(const RunFacts& facts, const CredentialEvent& use) {
  if (!state_->has_room()) return;
  const Redactor& redactor = state_->redactor;
  Event event("credential", facts.id);
  event.set_text("kind", redactor.text(use.kind));
  event.set_text("host", redactor.text(use.host));
  event.set_text("source", redactor.text(use.source));
  event.set_text("use", redactor.text(use.use));
  event.set_flag("allowed", use.refusal.empty());
  event.set_text("reason", redactor.text(use.refusal));
  state_->queue(std::move(event));
}

void RunRecorder::queue_approval(const RunFacts& facts) {
  state_->queued.push_back(approval_event(facts, true, facts.approver, state_->redactor));
}

void RunRecorder::queue_approval(const RunFacts& facts, const ExecCall& call, bool granted,
                                 const std::string& request) {
  state_->queue(exec_approval_event(facts.id, call, granted, request, state_->redactor));
}

void RunRecorder::queue_approval(const RunFacts& facts, const HostAnswer& answer, std::string_view by,
                                 const std::string& request) {
  state_->queue(host_approval_event(facts.id, answer, by, request, state_->redactor));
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

bool RunRecorder::knows_secret_in(std::string_view text) const {
  return state_->redactor.knows_secret_in(text);
}

std::string RunRecorder::redacted(std::string_view text) const { return state_->redactor.text(text).bytes(); }

}  // namespace sbx
