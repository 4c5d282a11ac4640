#include "core/audit/prune.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/audit/log_reader.hpp"
#include "core/audit/proof/verify.hpp"
#include "core/audit/record_view.hpp"
#include "core/audit/run_index.hpp"
#include "core/audit/sweep.hpp"
#include "core/base/digest.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/signals.hpp"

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
  const Time now = std::max(time, current_time());
  RecordView fields;
  for (Database::Rows rows = database.query("SELECT seq,record FROM events WHERE seq>? ORDER BY seq", {last});
       rows.next();) {
    fields.read(rows.text(1));
    const Time written = parse_time(fields.text("time")).value_or(Time());
    // One from the future was written under a wrong clock, and is no younger than the next.
    if (written > now + std::chrono::minutes(1)) continue;
    if (written >= time) break;
    last = rows.number(0);
  }
  return last;
}

Cut choose_cut(Database& database, const LockFile& locks, std::int64_t limit) {
  // They are written in one turn, which takes about a second at this.
  const std::int64_t most_carried_events = is_disk_tight(database.path()) ? 500 : 50'000;
  const Database::Transaction transaction(database, Database::Access::read);
  Cut cut{head_of(database)};
  cut.through = std::max(std::min(limit, cut.head.indexed), cut.head.pruned);
  const auto id_of = [&database](std::int64_t run) { return run_id_in(stored_record(database, run)); };
  while (true) {
    cut.runs = 0;
    cut.carried_runs.clear();
    std::int64_t events = 0;
    std::pair<std::int64_t, std::int64_t> longest;
    // Without the plus, SQLite would convert the column to compare it, and so scan the table for each run.
    for (Database::Rows runs =
             database.query("SELECT seq,ending,(SELECT max(seq) FROM run_events WHERE run=+runs.seq) "
                            "FROM runs WHERE seq>? AND seq<=? ORDER BY seq",
                            {cut.head.pruned, cut.through});
         runs.next();) {
      const std::int64_t run = runs.number(0);
      if (runs.number(2) <= cut.through && (runs.number(1) != 0 || !locks.is_alive(id_of(run)))) {
        ++cut.runs;
        continue;
      }
      const std::int64_t count = database.number("SELECT count(*) FROM run_events WHERE run=?", {run});
      events += count;
      longest = std::max(longest, {count, run});
      cut.carried_runs.push_back(run);
    }
    if (cut.carried_runs.empty() || (cut.runs > 0 && events <= most_carried_events)) break;
    const std::int64_t holder = cut.runs == 0 ? cut.carried_runs[0] : longest.second;
    cut.held_by = id_of(holder);
    cut.through = holder - 1;
  }
  cut.hash = sha256_hex(stored_record(database, cut.through));
  return cut;
}

namespace {

// A run that seemed lost may just have ended. Needs a write transaction.
bool still_holds(Database& database, const Cut& cut) {
  if (head_of(database).pruned != cut.head.pruned) return false;
  for (Database::Rows rows = database.query("SELECT record FROM events WHERE seq>?", {cut.head.indexed});
       rows.next();) {
    const std::int64_t run =
        database.number("SELECT run FROM run_keys WHERE key=? AND run>? AND run<=?",
                        {run_key(RunKey::id, run_id_in(rows.text(0))), cut.head.pruned, cut.through});
    if (run != 0 && !contains(cut.carried_runs, run)) return false;
  }
  return true;
}

// Of the carried runs, in order.
std::vector<std::int64_t> events_between(Database& database, const Cut& cut, std::int64_t after,
                                         std::int64_t last) {
  std::vector<std::int64_t> seqs;
  for (const std::int64_t run : cut.carried_runs) {
    for (Database::Rows rows = database.query("SELECT seq FROM run_events WHERE run=? AND seq>? AND seq<=?",
                                              {run, after, last});
         rows.next();)
      seqs.push_back(rows.number(0));
  }
  std::ranges::sort(seqs);
  return seqs;
}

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
    const std::int64_t limit = std::max(request_.through, last_record_before(reader, request_.before));
    // SQLite's temporary files may be on the same full disk.
    log_.database().run_script("PRAGMA temp_store=MEMORY");
    Cut cut = next_cut(reader, limit);
    while (!request_.dry_run && cut.through > cut.head.pruned && !record(cut, reader))
      cut = next_cut(reader, limit);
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
    log_.index_all();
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
    if (!cut.carried_runs.empty()) event.set_number("carried", std::ssize(cut.carried_runs));
    if (fault_) event.set_text("fault", redactor_.text(fault_->message));
    event.set_digest("public_key", key.public_key());
    event.set_digest("signature_r", signature.substr(0, 64));
    event.set_digest("signature_s", signature.substr(64));
    return event;
  }

  bool record(const Cut& cut, Database& reader) {
    std::vector<Event> events;
    events.push_back(event_for(cut));
    for (const std::int64_t seq : events_between(reader, cut, 0, cut.through)) {
      if (const Json old = parse_record(stored_record(reader, seq)); !old.is_null())
        events.push_back(Event::carried(old));
    }
    return log_.append_if(events, [&cut](Database& database) {
      if (!still_holds(database, cut)) return false;
      RunIndex::catch_up(database);
      database.run("UPDATE head SET pruned_seq=?", {cut.through});
      RunIndex::adopt(database, events_between(database, cut, cut.through, RunIndex::all_events));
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
  const std::string path = log_path(policy.dir.value);
  if (!log_exists(path)) return {};
  // Even to open the log takes room.
  if (is_disk_tight(path)) std::ignore = ::truncate(reserve_path(path).c_str(), 0);
  const auto refill = [](const std::string* log) {
    const FileSizeErrors as_errors;
    fill_reserve(*log);
  };
  const std::unique_ptr<const std::string, decltype(refill)> at_last(&path, refill);
  const std::unique_ptr<Database> reader = open_log_if_present(path);
  return reader ? Pruner(request, policy, caller).prune(*reader) : Pruning();
}

}  // namespace sbx
