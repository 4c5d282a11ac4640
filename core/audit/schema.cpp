#include "core/audit/schema.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <cerrno>

#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

// Step N leads from format N to N + 1. A released step never changes. Every run parses the schema, so it
// is kept short.
constexpr const char* format_steps[] = {
    "PRAGMA application_id=0x73627861;"
    "CREATE TABLE events(seq INTEGER PRIMARY KEY,record TEXT NOT NULL);"
    "CREATE TABLE head(seq,hash,indexed_seq);"
    "CREATE TABLE runs(seq INTEGER PRIMARY KEY,facts,ending);"
    "CREATE TABLE run_keys(key,started,run,PRIMARY KEY(key,started,run))WITHOUT ROWID;"
    "CREATE TABLE run_events(run,seq,PRIMARY KEY(run,seq))WITHOUT ROWID;"
    "INSERT INTO head VALUES(0,hex(zeroblob(32)),0);",
    "ALTER TABLE head ADD pruned_seq DEFAULT 0;",
    "DROP TABLE runs;DROP TABLE run_keys;DROP TABLE run_events;UPDATE head SET indexed_seq=0;"
    "CREATE TABLE runs(seq INTEGER PRIMARY KEY,facts,ending,started);"
    "CREATE TABLE run_keys(key,run,PRIMARY KEY(key,run))WITHOUT ROWID;"
    "CREATE TABLE run_events(run,seq,PRIMARY KEY(run,seq))WITHOUT ROWID;"};
static_assert(std::ssize(format_steps) == current_log_format);

off_t size_of_file(const std::string& path) {
  const auto status = status_of(path);
  return status ? status->st_size : 0;
}

}  // namespace

std::int64_t format_of(Database& database) {
  std::int64_t format = database.number("PRAGMA user_version");
  if (format == 0) {
    // One statement, so that it sees a file that is being set up either before or after.
    format = database.number(
        "SELECT iif(user_version = 0 AND EXISTS(SELECT 1 FROM sqlite_schema), -1, user_version) "
        "FROM pragma_user_version");
  }
  if (format < 0) {
    throw Error(cat(database.path(), " is a database, but not an audit log of sbx"),
                "move it aside, or set SBX_STATE_DIR to another directory");
  }
  if (format > current_log_format) {
    throw Error(cat("the audit log ", database.path(), " is from a newer version of sbx (format ", format,
                    "; this one knows up to ", current_log_format, ")"),
                "upgrade sbx, or set SBX_STATE_DIR to another directory");
  }
  return format;
}

void upgrade(Database& database) {
  if (format_of(database) == 0) {
    // Each commit writes whole pages, and each run reads back all that is not yet checkpointed.
    database.run("PRAGMA page_size=2048");
    // So that a prune can shrink the file in small steps.
    database.run_script("PRAGMA auto_vacuum=INCREMENTAL");
    if (!database.path().empty()) database.start_write_ahead_log();
  }
  Database::Transaction transaction(database, Database::Access::write);
  const std::int64_t format = format_of(database);
  if (format == current_log_format) return;
  for (std::int64_t step = format; step < current_log_format; ++step) database.run_script(format_steps[step]);
  database.run(cat("PRAGMA user_version=", current_log_format));
  transaction.commit();
  database.checkpoint();
}

void shadow_derived_tables(Database& database) {
  const std::string_view step = format_steps[current_log_format - 1];
  const Head head = head_of(database);
  // A name means the temporary table, where there is one.
  database.run_script(replace_all(step.substr(step.find("CREATE")), "CREATE", "CREATE TEMP").c_str());
  database.run_script(cat("CREATE TEMP TABLE head AS SELECT ", head.seq, " seq,'", head.hash,
                          "' hash,0 indexed_seq,", head.pruned, " pruned_seq")
                          .c_str());
}

std::string reserve_path(const std::string& path) { return path + "-reserve"; }

void fill_reserve(const std::string& path) {
  constexpr Bytes size = 2 << 20;
  const Fd file(::open(reserve_path(path).c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  struct statvfs disk {};
  if (!file || ::fchmod(file.get(), 0600) != 0 || ::fstatvfs(file.get(), &disk) != 0) return;
  ::fallocate(file.get(), 0, 0, static_cast<off_t>(std::min<Bytes>(size, disk.f_bavail * disk.f_frsize / 4)));
}

bool log_exists(const std::string& path) {
  const auto status = status_of(path);
  if (!status && errno != ENOENT) throw log_access_error(path, errno);
  if (status && !S_ISREG(status->st_mode)) throw damaged_log_error(path, "it is not a regular file");
  if (!status || status->st_size > 0) return status.has_value();
  // A new log has content before its write-ahead log has any, and before it has a reserve.
  if (size_of_file(write_ahead_path(path)) == 0 && !exists(reserve_path(path))) return false;
  if (size_of_file(path) == 0) throw damaged_log_error(path, "it has been emptied");
  return true;
}

std::string write_ahead_path(const std::string& path) { return real_path(path).value_or(path) + "-wal"; }

Bytes size_of_log(const std::string& path) {
  return static_cast<Bytes>(size_of_file(path) + size_of_file(write_ahead_path(path)));
}

Head head_of(Database& database) {
  Database::Rows row = database.query("SELECT * FROM head");
  if (!row.next() || row.columns() < 3)
    throw damaged_log_error(database.path(), "the newest record's hash is missing");
  Head head{row.number(0), std::string(row.text(1)), row.number(2), row.columns() > 3 ? row.number(3) : 0};
  if (head.hash.size() != 64 || head.hash.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw damaged_log_error(database.path(), "the newest record's hash is not a hash");
  }
  return head;
}

}  // namespace sbx
