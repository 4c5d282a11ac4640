#pragma once

#include "core/audit/event.hpp"
#include "core/model/denial.hpp"
#include "core/model/events.hpp"
#include "core/model/policy.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// RUN is empty for what a `sbx box` command did.
Event box_event(const std::string& run, const BoxChange& change, const std::string& user,
                const Redactor& redactor);

// Something that was decided outside any run.
struct Decided {
  std::string action;
  std::string subject;  // the id of the run that had asked, or an agent's tool
  std::string detail;
};

// Appends an event of TYPE, which belongs to no run. Throws unless it is committed.
void log_decision(Literal type, const Decided& decided, const AuditPolicy& policy, const Caller& caller);

Event denial_event(const std::string& run, const Denial& denial, const Redactor& redactor);
// Of any "denial" event.
Denial denial_in(const Json& event);

struct TrustChange {
  bool trusted = false;
  std::string path;
  std::string sha256;  // empty when trust ends
  Strings keys;        // those that the trust is for
};

// Appends a "trust" event, which belongs to no run. Throws unless it is committed.
void log_trust_change(const TrustChange& change, const AuditPolicy& policy, const Caller& caller);

}  // namespace sbx
