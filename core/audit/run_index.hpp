#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/audit/database.hpp"
#include "core/audit/record_view.hpp"
#include "core/base/json.hpp"
#include "core/base/text.hpp"
#include "core/base/time.hpp"

// What runs are looked up by. The log stores these, so a change to them is a change of its format.
namespace sbx {

enum class RunKey { any, id, name, workspace, program, risk, outcome, backend, tag, failed };

// "risk=high". A long value is replaced by its digest.
std::string run_key(RunKey kind, std::string_view value = {});
// A tag gives two: one for its name, and one for NAME=VALUE.
Strings keys_of(const Json& record);
// The same keys in two halves, straight from the events that hold a run's facts and its end.
Strings keys_of_facts(const RecordView& facts);
Strings keys_of_end(const RecordView& end);

// Where a run stands among the others. A run is known by the seq of its first event.
struct RunPosition {
  std::int64_t started = std::numeric_limits<std::int64_t>::max();  // in milliseconds since 1970
  std::int64_t run = std::numeric_limits<std::int64_t>::max();

  bool operator==(const RunPosition&) const = default;
  bool operator<(const RunPosition& other) const {
    return std::tie(started, run) < std::tie(other.started, other.run);
  }
};

struct RunSearch {
  // A run must have at least one key of each list. There is at least one list.
  std::vector<Strings> keys;
  std::int64_t since = std::numeric_limits<std::int64_t>::min();
  RunPosition before;
};

bool satisfies(const Strings& keys, const std::vector<Strings>& wanted);

// The derived tables, together with what the events after them add. Updating them with each event would
// triple the pages that a run writes, so writers do it in batches, and readers work out the rest in memory.
// An index lives within one transaction.
class RunIndex {
 public:
  // Stores all that the tables lack.
  static void catch_up(Database& database);
  // How many runs got as far as being launched in WORKSPACE. Needs a write transaction.
  static std::int64_t count_launched(Database& database, std::string_view workspace, Time since);

  explicit RunIndex(Database& database, std::int64_t most_events = std::numeric_limits<std::int64_t>::max());
  RunIndex(const RunIndex&) = delete;
  ~RunIndex();

  // Newest first.
  std::vector<RunPosition> find(const RunSearch& search, std::size_t most) const;
  Strings ids_with_prefix(std::string_view prefix, std::size_t most) const;
  std::int64_t count() const;

  // Null if the events that it is made from are gone.
  Json record(std::int64_t run) const;
  // False only if TEXT is nowhere in the run's facts as stored. Much quicker than making the record.
  bool may_mention(std::int64_t run, std::string_view text) const;

 private:
  struct Change;

  void take(std::int64_t seq, Json event);
  Change& change_for(const std::string& id, std::int64_t seq);
  void store() const;
  Json event_at(std::int64_t seq) const;
  const Strings& rarest(const RunSearch& search) const;
  void find_stored(const RunSearch& search, std::size_t most, std::vector<RunPosition>& found) const;

  Database& database_;
  std::int64_t pruned_ = 0;
  std::int64_t reached_ = 0;
  std::map<std::int64_t, std::unique_ptr<Change>> changes_;
  std::map<std::string, Change*> changes_by_id_;
};

}  // namespace sbx
