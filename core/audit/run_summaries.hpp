#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/audit/run_index.hpp"

namespace sbx {

// What runs are counted by.
struct RunSummary {
  Time started;
  std::string program, risk, outcome;
  bool failed = false;
};

RunSummary summary_of(const Json& record);

// One for each of RUNS, which are newest first, from the index's keys alone: many times quicker than from
// the records. The outcome is empty where the keys do not tell all, as for a run that has not ended.
std::vector<RunSummary> summaries_from_keys(Database& database, std::span<const std::int64_t> runs);

}  // namespace sbx
