#pragma once

#include <cstdint>
#include <string>

#include "core/audit/lock_file.hpp"
#include "core/audit/schema.hpp"
#include "core/base/time.hpp"

namespace sbx {

// A place in the chain that no run reaches across, and that no live run lies before.
struct Cut {
  Head head;                 // when it was chosen
  std::int64_t through = 0;  // the last record before it; head.pruned if there is no such place
  std::string hash;          // of that record
  std::int64_t runs = 0;     // that lie before it
  std::string held_by;       // the run that keeps it from being later, if any
};

// The last record of those at the start that were all written before TIME.
std::int64_t last_record_before(Database& database, Time time);
// The latest cut up to record LIMIT, as far as the derived tables go.
Cut choose_cut(Database& database, const LockFile& locks, std::int64_t limit);
// Whether what was written since CUT was chosen leaves it a cut. Needs a write transaction.
bool still_holds(Database& database, const Cut& cut);

}  // namespace sbx
