#include "core/audit/prune.hpp"

#include <thread>

#include "core/audit/log_reader.hpp"
#include "core/audit/proof/verify.hpp"
#include "core/audit/record_view.hpp"
#include "core/audit/run_index.hpp"
#include "core/base/digest.hpp"
#include "core/sys/caller.hpp"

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

namespace {

class Pruner {
 public:
  Pruner(const PruneRequest& request, const AuditPolicy& policy, const Caller& caller)
      : request_(request),
        directory_(policy.dir.value),
        fault_(verify_log(directory_).fault),
        redactor_(caller.environment, policy.redact),
        user_(user_name(caller.uid)),
        log_(log_settings(policy, caller)) {}

  Pruning prune(Database& reader) {
    // A prune would cover up a cut start, and take the evidence of an edit with it.
    if (fault_ && !request_.force) {
      throw Error(cat("nothing is pruned, since ", fault_->message),
                  "export the log as evidence, then add --force; the prune record will name the fault");
    }
    const Bytes size = size_of_log(reader.path());
    const std::int64_t limit = last_record_before(reader, request_.before);
    Cut cut = next_cut(reader, limit);
    while (!request_.dry_run && cut.through > cut.head.pruned && !record(cut)) cut = next_cut(reader, limit);
    if (!request_.dry_run && cut.through > 0) sweep(log_, cut.through);
    return {.events = cut.through - cut.head.pruned,
            .runs = cut.runs,
            .through = cut.through,
            .held = std::max<std::int64_t>(limit - cut.through, 0),
            .held_by = cut.held_by,
            .freed = request_.dry_run ? 0 : size - std::min(size, size_of_log(reader.path()))};
  }

 private:
  Cut next_cut(Database& reader, std::int64_t limit) {
    log_.append_if({}, [](Database& database) {
      RunIndex::catch_up(database);
      return true;
    });
    return choose_cut(reader, LockFile::for_reading(directory_), limit);
  }

  Event event_for(const Cut& cut) const {
    const SigningKey key(directory_);
    const std::string signature =
        key.sign(prune_statement(cut.through, cut.hash, format_time(request_.before)));
    Event event("prune", {});
    event.set_text("user", redactor_.text(user_));
    event.set_time("before", request_.before);
    event.set_number("through", cut.through);
    event.set_digest("hash", cut.hash);
    event.set_number("events", cut.through - cut.head.pruned);
    event.set_number("runs", cut.runs);
    if (fault_) event.set_text("fault", redactor_.text(fault_->message));
    event.set_digest("public_key", key.public_key());
    event.set_digest("signature_r", signature.substr(0, 64));
    event.set_digest("signature_s", signature.substr(64));
    return event;
  }

  bool record(const Cut& cut) {
    const Event event = event_for(cut);
    return log_.append_if({&event, 1}, [&cut](Database& database) {
      if (!still_holds(database, cut)) return false;
      database.run("UPDATE head SET pruned_seq=?", {cut.through});
      return true;
    });
  }

  const PruneRequest& request_;
  std::string directory_;
  std::optional<Fault> fault_;
  Redactor redactor_;
  std::string user_;
  LogWriter log_;
};

}  // namespace

Pruning prune_log(const PruneRequest& request, const AuditPolicy& policy, const Caller& caller) {
  const std::unique_ptr<Database> reader = open_log_if_present(log_path(policy.dir.value));
  return reader ? Pruner(request, policy, caller).prune(*reader) : Pruning();
}

}  // namespace sbx
