#pragma once

#include "cli/commands/explain/proposal.hpp"
#include "core/audit/log_reader.hpp"

namespace sbx {

// Adds what the log knows that RUNS needed: the hosts that they reached or were kept from, the rules of
// those, and what --explain found.
void add_recorded_needs(Proposal& proposal, const LogReader& log, const Strings& runs);

}  // namespace sbx
