#include "core/audit/retention.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "core/audit/log_reader.hpp"
#include "core/audit/prune.hpp"
#include "core/audit/record_view.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/spawn.hpp"

namespace sbx {
namespace {

// Locked during a prune, and holds the fault of the last.
std::string retention_path(const std::string& directory) { return join_path(directory, "audit.retention"); }

Bytes size_in_use(Database& database) {
  return (database.number("PRAGMA page_count") - database.number("PRAGMA freelist_count")) *
         database.number("PRAGMA page_size");
}

bool has_record_before(Database& database, Time time) {
  RecordView fields;
  for (Database::Rows rows =
           database.query("SELECT record FROM events WHERE seq>? ORDER BY seq", {head_of(database).pruned});
       rows.next();) {
    fields.read(rows.text(0));
    if (const Time written = parse_time(fields.text("time")).value_or(Time()); written <= current_time())
      return written < time;
  }
  return false;
}

// The last record that must go for the log to shrink to three quarters of MOST.
std::int64_t last_record_beyond(Database& database, Bytes most) {
  const Bytes size = size_in_use(database);
  if (most == 0 || size <= most) return 0;
  const auto total =
      static_cast<double>(database.number("SELECT sum(length(CAST(record AS BLOB))) FROM events"));
  double excess = total * (1 - 0.75 * static_cast<double>(most) / static_cast<double>(size));
  std::int64_t last = 0;
  for (Database::Rows rows =
           database.query("SELECT seq,length(CAST(record AS BLOB)) FROM events ORDER BY seq");
       excess > 0 && rows.next();) {
    last = rows.number(0);
    excess -= static_cast<double>(rows.number(1));
  }
  // The newest run stays.
  return std::min(last, head_of(database).seq - 1);
}

std::string prune_by_limits(const AuditPolicy& policy, const Caller& caller) try {
  const Duration age = policy.max_age.value;
  PruneRequest request{.before = age.count() != 0 ? current_time() - age : Time()};
  if (const auto database = open_log_if_present(log_path(policy.dir.value)))
    request.through = last_record_beyond(*database, policy.max_size.value);
  const Pruning done = prune_log(request, policy, caller);
  // A few records that are held are not worth a word.
  constexpr std::int64_t many = 1000;
  return done.held < many ? ""
                          : cat("run ", done.held_by, " is live or overlaps what stays, and holds ",
                                done.held, " records back");
} catch (const std::exception& failure) {
  return message_of(failure);
}

}  // namespace

bool is_prune_due(Database& database, const AuditPolicy& policy) {
  const Duration age = policy.max_age.value;
  return (policy.max_size.value != 0 && size_in_use(database) > policy.max_size.value) ||
         (age.count() != 0 && has_record_before(database, current_time() - age - age / 10));
}

std::optional<std::string> retention_fault(const std::string& directory) {
  const std::optional<std::string> text = read_file(retention_path(directory));
  return text == "" ? std::nullopt : text;
}

void prune_unasked(const AuditPolicy& policy, const Caller& caller) {
  constexpr Bytes small = 16 << 20;
  constexpr time_t pause_after_fault = 600;
  const std::string& directory = policy.dir.value;
  const Fd state(::open(retention_path(directory).c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  struct stat status {};
  if (::flock(state.get(), LOCK_EX | LOCK_NB) != 0 || ::fstat(state.get(), &status) != 0) return;
  const bool is_small = size_of_log(log_path(directory)) <= small;
  if (status.st_size == 0 || std::abs(::time(nullptr) - status.st_mtime) > pause_after_fault) {
    const pid_t child = try_spawn({{-1, -1, -1}, {state.get()}, true}, [&] {
      const auto prune = [&] {
        const std::string fault = prune_by_limits(policy, caller);
        if (::ftruncate(state.get(), 0) == 0) write_all(state.get(), fault);
      };
      // As an orphan, it needs nobody here to reap it.
      is_small ? prune() : void(try_spawn({.kept = {state.get()}}, prune));
    });
    if (child > 0) await_child(child);
  }
  if (const std::optional<std::string> fault = retention_fault(directory))
    note("the audit log is beyond its limits: " + *fault);
}

}  // namespace sbx
