#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/audit/database.hpp"
#include "core/audit/run_keys.hpp"

namespace sbx {

// A run is known by the seq of its first event, and that is its place among the others: clocks can be wrong.
struct RunSearch {
  // A run must have at least one key of each list. There is at least one list.
  std::vector<Strings> keys;
  std::optional<Time> since, until;  // of its start, both included
  std::int64_t before = std::numeric_limits<std::int64_t>::max();
};

// The derived tables, together with what the events after them add. Updating them with each event would
// triple the pages that a run writes, so writers do it in batches, and readers work out the rest in memory.
// An index lives within one transaction.
class RunIndex {
 public:
  static constexpr std::int64_t all_events = std::numeric_limits<std::int64_t>::max();

  // Stores what the tables lack, up to about MOST events of it. True if there may be more.
  static bool catch_up(Database& database, std::int64_t most = all_events);
  // For runs whose first events have just been pruned: the rest, at SEQS, become runs of their own.
  static void adopt(Database& database, const std::vector<std::int64_t>& seqs);
  // How many commands were launched in WORKSPACE in the last hour. Needs a write transaction.
  static std::int64_t count_launched(Database& database, std::string_view workspace);

  explicit RunIndex(Database& database, std::int64_t most_events = all_events);
  RunIndex(const RunIndex&) = delete;
  ~RunIndex();

  // Newest first.
  std::vector<std::int64_t> find(const RunSearch& search, std::size_t most) const;
  Strings ids_with_prefix(std::string_view prefix, std::size_t most) const;
  std::int64_t count() const;
  // Null if the events that it is made from are gone. IS_CARRIED tells whether it began before a prune's cut.
  Json record(std::int64_t run, bool* is_carried = nullptr) const;
  // False only if TEXT is nowhere in the run's facts as stored. Much quicker than making the record.
  bool may_mention(std::int64_t run, std::string_view text) const;

 private:
  struct Change;
  // Runs after the first and before the second.
  using Span = std::pair<std::int64_t, std::int64_t>;

  void take(std::int64_t seq, std::string_view record);
  Change& change_for(const std::string& id, std::int64_t seq);
  void store() const;
  Json event_at(std::int64_t seq) const;
  Span span_of(const RunSearch& search) const;
  const Strings& rarest(const RunSearch& search, Span span) const;
  bool matches(std::int64_t run, const Change& change, const RunSearch& search) const;
  void find_stored(const RunSearch& search, std::size_t most, std::vector<std::int64_t>& found) const;

  Database& database_;
  std::int64_t pruned_ = 0;
  std::int64_t reached_ = 0;
  RecordView fields_;
  std::map<std::int64_t, std::unique_ptr<Change>> changes_;
  std::map<std::string, Change*> changes_by_id_;
};

}  // namespace sbx
