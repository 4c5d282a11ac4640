#include "core/audit/run_event.hpp"

#include <nlohmann/json.hpp>

namespace sbx {

Event facts_event(Literal type, const RunFacts& facts, const Redactor& redactor) {
  Event::Table tags;
  for (const auto& [name, value] : facts.tags)
    tags.emplace_back(redactor.text(name), redactor.value_of(name, value));
  Event event(type, facts.id);
  event.set_text("name", redactor.text(facts.name));
  if (!facts.session.empty()) event.set_text("session", redactor.text(facts.session));
  event.set_time("started", std::chrono::floor<Duration>(facts.started));
  event.set_text("user", redactor.text(facts.user));
  event.set_text("cwd", redactor.text(facts.place.directory));
  event.set_text("workspace", redactor.text(facts.place.workspace));
  event.set_list("argv", redactor.words(facts.argv));
  if (!facts.options.empty()) event.set_list("options", redactor.each(facts.options));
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

void add_end(Event& event, const RunEnd& end, const Redactor& redactor) {
  const Outcome& outcome = end.outcome;
  event.set_name("outcome", outcome);
  event.set_number("status", end.status());
  if (const auto* exited = std::get_if<Exited>(&outcome)) event.set_number("exit_code", exited->code);
  if (const auto* signalled = std::get_if<Signalled>(&outcome)) event.set_number("signal", signalled->signal);
  if (const auto* hit = std::get_if<LimitHit>(&outcome)) event.set_text("limit", redactor.text(hit->limit));
  if (const auto* refused = std::get_if<Refused>(&outcome))
    event.set_text("error", redactor.text(refused->message));
  if (const auto* failed = std::get_if<FailedToStart>(&outcome))
    event.set_text("error", redactor.text(failed->message));
  if (end.output_dropped > 0)
    event.set_number("output_dropped", static_cast<std::int64_t>(end.output_dropped));
  event.set_list("attention", redactor.each(end.attention));
  if (end.changes) event.set_number("changes", end.changes);
  if (!end.usage) return;
  event.set_number("duration_ms", end.usage->wall.count());
  event.set_number("cpu_ms", end.usage->cpu.count());
  event.set_number("max_rss_kb", static_cast<std::int64_t>(end.usage->max_rss_kb));
}

Event approval_event(const RunFacts& facts, bool granted, std::string_view by, const Redactor& redactor) {
  Event event = facts_event("approval", facts, redactor);
  event.set_flag("granted", granted);
  event.set_text("by", redactor.text(by));
  return event;
}

Event exec_approval_event(const std::string& run, const ExecCall& call, bool granted,
                          const std::string& request, const Redactor& redactor) {
  Event event("approval", run);
  event.set_number("exec", call.id);
  event.set_text("request", redactor.text(request));
  event.set_flag("granted", granted);
  event.set_word("by", "grant");
  return event;
}

Event exec_event(const std::string& run, const ExecCall& call, Risk risk, const Ruling* refusal,
                 const Redactor& redactor) {
  // Cut after redaction, which needs them whole.
  std::vector<Redacted> argv = redactor.words(call.argv);
  std::size_t kept = 0;
  for (std::size_t size = 0; kept < argv.size() && size < most_recorded_argument_bytes; ++kept)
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
  event.set_flag("allowed", refusal == nullptr);
  if (refusal != nullptr) event.set_text("rule", redactor.text(refusal->rule));
  return event;
}

Event exec_denial_event(const std::string& run, const ExecCall& call, const Ruling& refusal,
                        const Redactor& redactor) {
  Event event("denial", run);
  event.set_word("action", "exec");
  event.set_number("exec", call.id);
  event.set_text("rule", redactor.text(refusal.rule));
  event.set_text("reason", redactor.text(refusal.reason));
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
  if (!connection.http_rules.empty()) event.set_list("http_rules", redactor.each(connection.http_rules));
  if (!connection.push_rules.empty()) event.set_list("push_rules", redactor.each(connection.push_rules));
  event.set_number("bytes", static_cast<std::int64_t>(connection.sent + connection.received));
  event.set_number("bytes_sent", static_cast<std::int64_t>(connection.sent));
  event.set_number("bytes_received", static_cast<std::int64_t>(connection.received));
  event.set_number("duration_ms", connection.lasted.count());
  return event;
}

Event http_event(const std::string& run, const HttpEvent& request, const Redactor& redactor) {
  Event event("http", run);
  const auto set_if_known = [&](Literal key, const std::string& text) {
    if (!text.empty()) event.set_text(key, redactor.text(text));
  };
  event.set_text("method", redactor.text(request.method));
  event.set_text("host", redactor.text(request.host));
  event.set_number("port", request.port);
  event.set_text("path", redactor.text(request.path));
  event.set_number("status",
                   request.status != 0 ? std::optional<std::int64_t>(request.status) : std::nullopt);
  event.set_flag("allowed", request.refusal.empty());
  set_if_known("rule", request.rule);
  set_if_known("reason", request.refusal);
  set_if_known("missing_rule", request.missing_rule);
  if (request.is_by_push_rule) event.set_flag("push_rule", true);
  set_if_known("program", request.program);
  return event;
}

HttpEvent request_in(const Json& event) {
  return {.method = text_field(event, "method"),
          .host = text_field(event, "host"),
          .port = static_cast<int>(number_field(event, "port").value_or(0)),
          .path = text_field(event, "path"),
          .status = static_cast<int>(number_field(event, "status").value_or(0)),
          .rule = text_field(event, "rule"),
          .is_by_push_rule = event.contains("push_rule"),
          .refusal = text_field(event, "reason"),
          .missing_rule = text_field(event, "missing_rule"),
          .program = text_field(event, "program")};
}

NetEvent connection_in(const Json& event) {
  NetEvent connection{text_field(event, "host"), static_cast<int>(number_field(event, "port").value_or(0))};
  const auto* block = std::ranges::find(block_names, text_field(event, "reason"));
  if (block != block_names.end()) connection.block = static_cast<Block>(block - block_names.begin());
  connection.address = text_field(event, "address");
  connection.missing_rule = text_field(event, "missing_rule");
  connection.error = text_field(event, "error");
  connection.is_inbound = event.contains("inbound");
  connection.http_rules = list_field(event, "http_rules");
  connection.push_rules = list_field(event, "push_rules");
  return connection;
}

Event host_approval_event(const std::string& run, const HostAnswer& answer, std::string_view by,
                          const std::string& request, const Redactor& redactor) {
  Event event("approval", run);
  event.set_text("host", redactor.text(answer.pattern));
  if (!request.empty()) event.set_text("request", redactor.text(request));
  event.set_flag("granted", answer.is_yes);
  event.set_text("by", redactor.text(by));
  return event;
}

Event file_event(const std::string& run, std::string_view action, const std::string& path,
                 const Strings& keys, const Redactor& redactor) {
  Event event("file", run);
  event.set_text("action", redactor.text(action));
  event.set_text("path", redactor.text(path));
  if (!keys.empty()) event.set_list("keys", redactor.each(keys));
  return event;
}

Event change_event(const std::string& run, const FileChange& change, const Redactor& redactor) {
  Event event("change", run);
  event.set_text("path", redactor.text(change.path));
  event.set_text("change", redactor.text(change.change));
  if (!change.from.empty()) event.set_text("from", redactor.text(change.from));
  event.set_number("exec", change.exec != 0 ? std::optional(change.exec) : std::nullopt);
  if (change.count != 0) event.set_number("count", change.count);
  if (change.is_directory) event.set_flag("directory", true);
  if (change.is_lost) event.set_flag("kept", false);
  return event;
}

FileChange change_in(const Json& event) {
  const auto is = [&event](const char* key, bool value) {
    return event.contains(key) && event[key] == value;
  };
  return {text_field(event, "path"),
          text_field(event, "change"),
          text_field(event, "from"),
          number_field(event, "exec").value_or(0),
          number_field(event, "count").value_or(0),
          is("directory", true),
          is("kept", false)};
}

Event explanation_event(const std::string& run, const Explanation& explanation, const Redactor& redactor) {
  Event event("explanation", run);
  event.set_flag("files_traced", explanation.covers_files);
  if (explanation.overlooked > 0) event.set_number("overlooked", explanation.overlooked);
  event.set_list("withheld", redactor.each(explanation.withheld_variables));
  return event;
}

}  // namespace sbx
