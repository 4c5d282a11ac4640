#pragma once

#include "core/model/caller.hpp"
#include "core/model/policy.hpp"

namespace sbx {

struct TrustChange {
  bool trusted = false;
  std::string path;
  std::string sha256;  // empty when trust ends
  Strings keys;        // those that the trust is for
};

// Appends a "trust" event, which belongs to no run. Throws unless it is committed.
void log_trust_change(const TrustChange& change, const AuditPolicy& policy, const Caller& caller);

}  // namespace sbx
