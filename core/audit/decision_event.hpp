#pragma once

#include "core/audit/event.hpp"
#include "core/model/caller.hpp"

namespace sbx {

// Something that was decided outside any run.
struct Decided {
  std::string action;
  std::string subject;  // the id of the run that had asked, or an agent's tool
  std::string detail;
};

// Appends an event of TYPE, which belongs to no run. Throws unless it is committed.
void log_decision(Literal type, const Decided& decided, const AuditPolicy& policy, const Caller& caller);

}  // namespace sbx
