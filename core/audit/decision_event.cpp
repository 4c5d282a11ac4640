#include "core/audit/decision_event.hpp"

#include "core/audit/log_writer.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

void log_decision(Literal type, const Decided& decided, const AuditPolicy& policy, const Caller& caller) {
  const Redactor redactor(caller.environment, policy.redact);
  Event event(type, {});
  event.set_text("action", redactor.text(decided.action));
  event.set_text("subject", redactor.text(decided.subject));
  event.set_text("detail", redactor.text(decided.detail));
  event.set_text("user", redactor.text(user_name(caller.uid)));
  LogWriter(log_settings(policy, caller)).append({&event, 1});
}

}  // namespace sbx
