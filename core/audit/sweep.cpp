#include "core/audit/sweep.hpp"

#include <sys/statvfs.h>
#include <chrono>
#include <optional>
#include <thread>
#include <tuple>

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
    // All that a turn changes must fit into the write-ahead log before any room comes of it.
    const bool is_tight = is_disk_tight(log.database().path());
    if (is_tight) log.maintain([](Database&) {});
    log.append_if({}, [&](Database& database) {
      const auto deadline = std::chrono::steady_clock::now() + (is_tight ? Duration() : longest_turn);
      do {
        has_more = step(database);
        // At once, because each page that is given back costs a search through all the free ones.
        database.run_script(is_tight ? "PRAGMA incremental_vacuum(32)" : "PRAGMA incremental_vacuum(2048)");
      } while (has_more && std::chrono::steady_clock::now() < deadline);
      return true;
    });
    if (has_more) std::this_thread::sleep_for(is_tight ? Duration(1) : pause_between_turns);
  }
}

// The rows to go are at the start of TABLE, which is ordered by COLUMNS.
void sweep_start(LogWriter& log, std::string_view table, std::string_view columns, std::int64_t through) {
  const std::string sql = cat("DELETE FROM ", table, " WHERE (", columns, ") IN (SELECT ", columns, " FROM ",
                              table, " WHERE ", split(columns, ',')[0], "<=? ORDER BY ", columns, " LIMIT ",
                              is_disk_tight(log.database().path()) ? 64 : 256, ')');
  in_turns(log, [&](Database& database) {
    database.run(sql, {through});
    return database.number("SELECT changes()") > 0;
  });
}

// Here they are spread all over.
void sweep_keys(LogWriter& log, std::int64_t through) {
  struct Place {
    std::string key;
    std::int64_t run = 0;
  } from;
  in_turns(log, [&](Database& database) {
    std::optional<Place> to;
    if (Database::Rows row = database.query(
            "SELECT key,run FROM run_keys WHERE (key,run)>=(?,?) ORDER BY key,run LIMIT 1 OFFSET 2048",
            {from.key, from.run});
        row.next() && row.is_text(0)) {
      to = {std::string(row.text(0)), row.number(1)};
    }
    const std::string sql = "DELETE FROM run_keys WHERE run<=? AND (key,run)>=(?,?)";
    if (!to || std::tie(to->key, to->run) <= std::tie(from.key, from.run)) {
      database.run(sql, {through, from.key, from.run});
      return false;
    }
    database.run(sql + " AND (key,run)<(?,?)", {through, from.key, from.run, to->key, to->run});
    from = *to;
    return true;
  });
}

bool can_shrink(Database& database) { return database.number("PRAGMA auto_vacuum") != 0; }

// A file that was made in format 1 can shrink only once it has been rewritten as a whole.
void make_shrinkable(Database& database) {
  const std::int64_t pages = database.number("PRAGMA page_count") - database.number("PRAGMA freelist_count");
  if (can_shrink(database) || is_disk_tight(database.path()) ||
      pages * database.number("PRAGMA page_size") > most_bytes_to_rewrite)
    return;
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

bool is_disk_tight(const std::string& path) {
  constexpr Bytes little = 64 << 20;
  struct statvfs disk {};
  return ::statvfs(path.c_str(), &disk) == 0 && disk.f_blocks != 0 && disk.f_bavail * disk.f_frsize < little;
}

}  // namespace sbx
