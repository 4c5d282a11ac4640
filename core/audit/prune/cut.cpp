#include "core/audit/prune/cut.hpp"

#include "core/audit/record_view.hpp"
#include "core/audit/run_keys.hpp"
#include "core/base/digest.hpp"

namespace sbx {
namespace {

std::string stored_record(Database& database, std::int64_t seq) {
  Database::Rows row = database.query("SELECT record FROM events WHERE seq=?", {seq});
  return row.next() ? std::string(row.text(0)) : std::string();
}

std::string run_id_in(std::string_view record) {
  RecordView fields;
  fields.read(record);
  return fields.text("run");
}

}  // namespace

std::int64_t last_record_before(Database& database, Time time) {
  std::int64_t last = head_of(database).pruned;
  RecordView fields;
  for (Database::Rows rows = database.query("SELECT seq,record FROM events WHERE seq>? ORDER BY seq", {last});
       rows.next(); last = rows.number(0)) {
    fields.read(rows.text(1));
    if (parse_time(fields.text("time")).value_or(Time()) >= time) break;
  }
  return last;
}

Cut choose_cut(Database& database, const LockFile& locks, std::int64_t limit) {
  const Database::Transaction transaction(database, Database::Access::read);
  Cut cut{head_of(database)};
  cut.through = std::max(std::min(limit, cut.head.indexed), cut.head.pruned);
  // Newest first, since keeping one run can mean keeping an older one that overlaps it. Without the plus,
  // SQLite would convert the column to compare it, and so scan the table for each run.
  for (Database::Rows runs =
           database.query("SELECT seq,ending,(SELECT max(seq) FROM run_events WHERE run=+runs.seq) "
                          "FROM runs WHERE seq>? AND seq<=? ORDER BY seq DESC",
                          {cut.head.pruned, cut.through});
       runs.next();) {
    const std::int64_t first = runs.number(0);
    const auto id = [&] { return run_id_in(stored_record(database, first)); };
    ++cut.runs;
    if (runs.number(2) <= cut.through && (runs.number(1) != 0 || !locks.is_alive(id()))) continue;
    cut.through = first - 1;
    cut.runs = 0;
    cut.held_by = id();
  }
  cut.hash = sha256_hex(stored_record(database, cut.through));
  return cut;
}

// A run that seemed lost may just have ended.
bool still_holds(Database& database, const Cut& cut) {
  if (head_of(database).pruned != cut.head.pruned) return false;
  for (Database::Rows rows = database.query("SELECT record FROM events WHERE seq>?", {cut.head.indexed});
       rows.next();) {
    if (database.number("SELECT count(*) FROM run_keys WHERE key=? AND run>? AND run<=?",
                        {run_key(RunKey::id, run_id_in(rows.text(0))), cut.head.pruned, cut.through}) > 0) {
      return false;
    }
  }
  return true;
}

}  // namespace sbx
