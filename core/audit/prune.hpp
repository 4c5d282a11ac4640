#pragma once

#include <cstdint>
#include <string>

#include "core/audit/lock_file.hpp"
#include "core/audit/log_writer.hpp"
#include "core/audit/schema.hpp"
#include "core/base/time.hpp"
#include "core/model/policy.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// A place in the chain. The runs that reach across it, or are still live, stay whole: their earlier events
// are *carried*, that is written again after the prune's record.
struct Cut {
  Head head;                 // when it was chosen
  std::int64_t through = 0;  // the last record before it; head.pruned if there is no such place
  std::string hash;          // of that record
  std::int64_t runs = 0;     // that lie before it
  std::vector<std::int64_t> carried_runs;
  std::string held_by;  // a run that is too long to carry, or that there is no gain in carrying
};

// The last record of those at the start that were all written before TIME.
std::int64_t last_record_before(Database& database, Time time);

// The latest cut up to record LIMIT, as far as the derived tables go.
Cut choose_cut(Database& database, const LockFile& locks, std::int64_t limit);

struct PruneRequest {
  Time before;
  bool force = false;  // even if the log does not verify
  bool dry_run = false;
  std::int64_t through = 0;  // this record and all before it go, whatever their age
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
