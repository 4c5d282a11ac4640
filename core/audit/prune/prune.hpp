#pragma once

#include <cstdint>
#include <string>

#include "core/base/time.hpp"
#include "core/model/caller.hpp"
#include "core/model/policy.hpp"

namespace sbx {

struct PruneRequest {
  Time before;
  bool force = false;  // even if the log does not verify
  bool dry_run = false;
};

struct Pruning {
  std::int64_t events = 0, runs = 0;  // removed
  std::int64_t through = 0;           // the newest record that is gone, now or earlier
  std::int64_t held = 0;              // records that are old enough, but stay
  std::string held_by;                // the run that they stay for
  Bytes freed = 0;
};

// Removes whole runs from the start of the log in POLICY's directory, after a signed record that says so.
// Also finishes what an interrupted prune has left.
Pruning prune_log(const PruneRequest& request, const AuditPolicy& policy, const Caller& caller);

}  // namespace sbx
