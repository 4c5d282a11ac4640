#include "core/audit/prune/sweep.hpp"

#include <thread>

namespace sbx {
namespace {

constexpr Duration longest_turn(15);
// Longer than a waiting writer sleeps.
constexpr Duration pause_between_turns(5);
// Rewriting this much takes a second or two, which a waiting writer sits out.
constexpr std::int64_t most_bytes_to_rewrite = 128 << 20;

// Repeats STEP until it gives false.
void in_turns(LogWriter& log, const std::function<bool(Database&)>& step) {
  for (bool has_more = true; has_more;) {
    log.append_if({}, [&](Database& database) {
      const auto deadline = std::chrono::steady_clock::now() + longest_turn;
      do {
        has_more = step(database);
        // At once, because each page that is given back costs a search through all the free ones.
        database.run_script("PRAGMA incremental_vacuum(2048)");
      } while (has_more && std::chrono::steady_clock::now() < deadline);
      return true;
    });
    if (has_more) std::this_thread::sleep_for(pause_between_turns);
  }
}

// The rows to go are at the start of TABLE, which is ordered by COLUMNS.
void sweep_start(LogWriter& log, std::string_view table, std::string_view columns, std::int64_t through) {
  const std::string sql =
      cat("DELETE FROM ", table, " WHERE (", columns, ") IN (SELECT ", columns, " FROM ", table, " WHERE ",
          split(columns, ',')[0], "<=? ORDER BY ", columns, " LIMIT 256)");
  in_turns(log, [&](Database& database) {
    database.run(sql, {through});
    return database.number("SELECT changes()") > 0;
  });
}

// Here they are spread all over.
void sweep_keys(LogWriter& log, std::int64_t through) {
  struct Place {
    std::string key;
    std::int64_t started = 0, run = 0;
  } from;
  in_turns(log, [&](Database& database) {
    std::optional<Place> to;
    if (Database::Rows row =
            database.query("SELECT key,started,run FROM run_keys WHERE (key,started,run)>=(?,?,?) "
                           "ORDER BY key,started,run LIMIT 1 OFFSET 2048",
                           {from.key, from.started, from.run});
        row.next() && row.is_text(0)) {
      to = {std::string(row.text(0)), row.number(1), row.number(2)};
    }
    const std::string sql = "DELETE FROM run_keys WHERE run<=? AND (key,started,run)>=(?,?,?)";
    if (!to || std::tie(to->key, to->started, to->run) <= std::tie(from.key, from.started, from.run)) {
      database.run(sql, {through, from.key, from.started, from.run});
      return false;
    }
    database.run(sql + " AND (key,started,run)<(?,?,?)",
                 {through, from.key, from.started, from.run, to->key, to->started, to->run});
    from = *to;
    return true;
  });
}

bool can_shrink(Database& database) { return database.number("PRAGMA auto_vacuum") != 0; }

// A file that was made in format 1 can shrink only once it has been rewritten as a whole.
void make_shrinkable(Database& database) {
  const std::int64_t pages = database.number("PRAGMA page_count") - database.number("PRAGMA freelist_count");
  if (can_shrink(database) || pages * database.number("PRAGMA page_size") > most_bytes_to_rewrite) return;
  database.run_script("PRAGMA auto_vacuum=INCREMENTAL;VACUUM");
}

}  // namespace

void sweep(LogWriter& log, std::int64_t through) {
  sweep_keys(log, through);
  sweep_start(log, "run_events", "run,seq", through);
  sweep_start(log, "runs", "seq", through);
  // Last, since they are the sign that a sweep is unfinished.
  sweep_start(log, "events", "seq", through);
  in_turns(log, [](Database& database) {
    return can_shrink(database) && database.number("PRAGMA freelist_count") > 0;
  });
  log.maintain(make_shrinkable);
}

}  // namespace sbx
