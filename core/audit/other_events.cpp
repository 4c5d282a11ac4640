#include "core/audit/other_events.hpp"

#include <nlohmann/json.hpp>

#include "core/audit/log_writer.hpp"
#include "core/audit/run_record.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

Event box_event(const std::string& run, const BoxChange& change, const std::string& user,
                const Redactor& redactor) {
  constexpr std::ptrdiff_t most_paths = 1000;
  Event event("box", run);
  event.set_text("action", redactor.text(change.action));
  event.set_text("box", redactor.text(change.name));
  event.set_text("workspace", redactor.text(change.workspace));
  event.set_text("user", redactor.text(user));
  if (change.paths.empty()) return event;
  event.set_number("count", std::ssize(change.paths));
  event.set_list("paths",
                 redactor.each({change.paths.begin(),
                                change.paths.begin() + std::min(std::ssize(change.paths), most_paths)}));
  return event;
}

void log_decision(Literal type, const Decided& decided, const AuditPolicy& policy, const Caller& caller) {
  const Redactor redactor(caller.environment, policy.redact);
  Event event(type, {});
  event.set_text("action", redactor.text(decided.action));
  event.set_text("subject", redactor.text(decided.subject));
  event.set_text("detail", redactor.text(decided.detail));
  event.set_text("user", redactor.text(user_name(caller.uid)));
  LogWriter(log_settings(policy, caller)).append({&event, 1});
}

Event denial_event(const std::string& run, const Denial& denial, const Redactor& redactor) {
  Event event("denial", run);
  event.set_text("action", redactor.text(denial.action));
  event.set_text("subject", redactor.text(denial.subject));
  event.set_list("names", redactor.each(denial.names));
  event.set_number("count", static_cast<std::int64_t>(denial.count));
  event.set_list("programs", redactor.each(denial.programs));
  event.set_text("reason", redactor.text(denial.reason));
  event.set_text("key", redactor.text(denial.key));
  event.set_list("entries", redactor.each(denial.entries));
  event.set_text("cure", redactor.text(denial.other_cure));
  event.set_flag("sensitive", denial.is_sensitive);
  event.set_flag("only_sought", denial.was_only_sought);
  return event;
}

Denial denial_in(const Json& event) {
  const auto is_set = [&event](const char* key) { return event.contains(key) && event[key] == true; };
  return {text_field(event, "action"),   text_field(event, "subject"),
          list_field(event, "names"),    static_cast<std::size_t>(number_field(event, "count").value_or(1)),
          list_field(event, "programs"), text_field(event, "reason"),
          text_field(event, "key"),      list_field(event, "entries"),
          text_field(event, "cure"),     is_set("sensitive"),
          is_set("only_sought")};
}

void log_trust_change(const TrustChange& change, const AuditPolicy& policy, const Caller& caller) {
  const Redactor redactor(caller.environment, policy.redact);
  Event event("trust", {});
  event.set_flag("trusted", change.trusted);
  event.set_text("user", redactor.text(user_name(caller.uid)));
  event.set_text("path", redactor.text(change.path));
  event.set_digest("sha256", change.sha256);
  event.set_list("keys", redactor.each(change.keys));
  LogWriter(log_settings(policy, caller)).append({&event, 1});
}

}  // namespace sbx
