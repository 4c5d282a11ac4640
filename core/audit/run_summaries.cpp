#include "core/audit/run_summaries.hpp"

#include <algorithm>
#include "core/audit/run_index.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/path.hpp"

namespace sbx {
namespace {

// The first stored key from FROM on; empty after the last.
std::string stored_key_from(Database& database, std::string_view from) {
  Database::Rows row = database.query("SELECT key FROM run_keys WHERE key>=? ORDER BY key LIMIT 1", {from});
  return row.next() ? std::string(row.text(0)) : std::string();
}

// Gives VISIT the index in RUNS of each row's run, which is its first column.
template <typename Visit>
void each_among(Database::Rows rows, std::span<const std::int64_t> runs, Visit visit) {
  while (rows.next()) {
    const auto found = std::ranges::lower_bound(runs, rows.number(0), std::greater());
    if (found != runs.end() && *found == rows.number(0))
      visit(rows, static_cast<std::size_t>(found - runs.begin()));
  }
}

// Calls VISIT with the value of each key of this KIND and the index of each of RUNS that has it.
template <typename Visit>
void each_keyed_run(Database& database, RunKey kind, std::span<const std::int64_t> runs, Visit visit) {
  const std::string prefix = run_key(kind);
  for (std::string key = stored_key_from(database, prefix); key.starts_with(prefix);
       key = stored_key_from(database, key + '\0')) {
    each_among(database.query("SELECT run FROM run_keys WHERE key=? AND run BETWEEN ? AND ?",
                              {key, runs.back(), runs.front()}),
               runs, [&](const Database::Rows&, std::size_t i) {
                 visit(std::string_view(key).substr(prefix.size()), i);
               });
  }
}

}  // namespace

RunSummary summary_of(const Json& record) {
  const Strings argv = list_field(record, "argv");
  return {.started = parse_time(text_field(record, "started")).value_or(Time()),
          .program = argv.empty() ? std::string() : std::string(base_name(argv[0])),
          .risk = text_field(record, "risk"),
          .outcome = text_field(record, "outcome"),
          .failed = has_failed(record)};
}

std::vector<RunSummary> summaries_from_keys(Database& database, std::span<const std::int64_t> runs) {
  std::vector<RunSummary> summaries(runs.size());
  if (runs.empty()) return summaries;
  const auto fill = [&](RunKey kind, std::string RunSummary::*field) {
    each_keyed_run(database, kind, runs,
                   [&](std::string_view value, std::size_t i) { summaries[i].*field = value; });
  };
  fill(RunKey::program, &RunSummary::program);
  fill(RunKey::risk, &RunSummary::risk);
  fill(RunKey::outcome, &RunSummary::outcome);
  each_keyed_run(database, RunKey::failed, runs,
                 [&](std::string_view, std::size_t i) { summaries[i].failed = true; });
  each_among(
      database.query("SELECT seq,started FROM runs WHERE seq BETWEEN ? AND ?", {runs.back(), runs.front()}),
      runs, [&](const Database::Rows& row, std::size_t i) {
        summaries[i].started = Time(Duration(row.number(1)));
      });
  for (RunSummary& summary : summaries) {
    // A long name is keyed by its digest.
    if (summary.program.empty() || is_unfinished_outcome(summary.outcome)) summary.outcome.clear();
  }
  return summaries;
}

}  // namespace sbx
