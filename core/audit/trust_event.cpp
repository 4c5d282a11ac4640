#include "core/audit/trust_event.hpp"

#include "core/audit/log_writer.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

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
