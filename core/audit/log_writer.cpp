#include "core/audit/log_writer.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/audit/run_index.hpp"
#include "core/audit/schema.hpp"
#include "core/base/digest.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/files.hpp"
#include "core/sys/signals.hpp"

namespace sbx {
namespace {

// Every reader goes through the events that are not yet indexed.
constexpr std::int64_t most_unindexed_events = 64, events_indexed_at_once = 2048;
// Every open goes through the write-ahead log, unless another process has the file open.
constexpr int most_write_ahead_pages = 128;

constexpr std::string_view insert_event = "INSERT INTO events VALUES(?,?)";
constexpr std::string_view move_head = "UPDATE head SET seq=?,hash=?";

ino_t inode_of(const std::string& path) {
  const auto status = status_of(path);
  return status ? status->st_ino : 0;
}

const std::string& made_private(const std::string& directory) {
  if (is_directory(directory)) return directory;
  try {
    make_directories(directory);
  } catch (const Error& failure) {
    throw Error(cat("no place for the audit log: ", failure.what()),
                "set SBX_STATE_DIR to a directory of your own");
  }
  ::chmod(directory.c_str(), 0700);
  return directory;
}

// SQLite gives the files that it adds the mode of this one.
void create_empty_log(const std::string& path) {
  // Left by a log that was removed. A run that still has them open must not share them with the new one.
  for (const std::string& file : {path + "-wal", path + "-shm", reserve_path(path)}) ::unlink(file.c_str());
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file) throw log_access_error(path, errno);
  ::fchmod(file.get(), 0600);
}

}  // namespace

LogSettings log_settings(const AuditPolicy& policy, const Caller& caller) {
  return {policy.dir.value.empty() ? caller.state_dir : policy.dir.value, policy.durable.value,
          policy.syslog.value ? syslog_socket_for(caller) : ""};
}

LogWriter::LogWriter(const std::string& directory, bool durable, Duration timeout)
    : timeout_(timeout), lock_(LockFile::for_writing(made_private(directory))) {
  const FileSizeErrors as_errors;
  const std::string path = log_path(directory);
  std::optional<LockFile::Turn> turn;
  if (!log_exists(path)) {
    turn.emplace(lock_, timeout_);
    if (!log_exists(path)) create_empty_log(path);
  }
  database_ = std::make_unique<Database>(path, Database::Access::write, timeout_);
  const bool is_current = format_of(*database_) == current_log_format;
  database_->run_script(durable ? "PRAGMA synchronous=FULL" : "PRAGMA synchronous=NORMAL");
  if (!is_current) {
    if (!turn) turn.emplace(lock_, timeout_);
    upgrade(*database_);
    fill_reserve(path);
    // This opens the write-ahead log of a new one.
    head_of(*database_);
  }
  turn.reset();
  write_ahead_path_ = write_ahead_path(path);
  write_ahead_inode_ = inode_of(write_ahead_path_);
  if (is_current) return;
  constexpr std::int64_t many_events = 100'000;
  if (const Head head = head_of(*database_); head.seq - head.pruned > many_events)
    note("the audit log gets a new index, which takes a while; other runs can go on meanwhile");
  index_all();
}

void LogWriter::index_all() {
  // Longer than a waiting writer sleeps.
  constexpr Duration pause_between_turns(5);
  for (bool has_more = true; has_more;) {
    append_if({}, [&has_more](Database& database) {
      has_more = RunIndex::catch_up(database, events_indexed_at_once);
      return true;
    });
    if (has_more) std::this_thread::sleep_for(pause_between_turns);
  }
}

LogWriter::LogWriter(const LogSettings& settings) : LogWriter(settings.directory, settings.durable) {
  if (!settings.syslog_socket.empty()) syslog_.emplace(settings.syslog_socket);
}

void LogWriter::prepare_to_append() {
  head_of(*database_);
  for (const std::string_view sql : {insert_event, move_head}) database_->query(sql);
}

void LogWriter::append(std::span<const Event> events) { append_if(events, nullptr); }

bool LogWriter::append_if(std::span<const Event> events, const std::function<bool(Database&)>& condition) {
  Strings stored;
  if (!commit(events, condition, syslog_ ? &stored : nullptr)) return false;
  // After the turn, so that a slow daemon holds up no other writer.
  if (syslog_) syslog_->send(stored);
  return true;
}

void LogWriter::maintain(const std::function<void(Database&)>& work) {
  const FileSizeErrors as_errors;
  const LockFile::Turn turn(lock_, timeout_);
  work(*database_);
  database_->checkpoint();
}

bool LogWriter::commit(std::span<const Event> events, const std::function<bool(Database&)>& condition,
                       Strings* stored) {
  const FileSizeErrors as_errors;
  Database& database = *database_;
  // SQLite's own lock would do for the append, but other writers would keep the checkpoint from its turn.
  const LockFile::Turn turn(lock_, timeout_);
  // What is written to a write-ahead log that has been removed is lost with it.
  if (database.has_moved() || inode_of(write_ahead_path_) != write_ahead_inode_) {
    throw Error(cat("the audit log ", database.has_moved() ? database.path() : write_ahead_path_,
                    " was moved or removed while in use"),
                "leave it in place until all runs have ended");
  }
  Database::Transaction transaction(database, Database::Access::write);
  // A newer sbx may have upgraded the file during a long run.
  format_of(database);
  if (condition && !condition(database)) return false;

  Head head = head_of(database);
  for (const Event& event : events) {
    const std::string record = event.record(++head.seq, current_time(), head.hash);
    database.run(insert_event, {head.seq, record});
    head.hash = sha256_hex(record);
    if (stored != nullptr) stored->push_back(record);
  }
  database.run(move_head, {head.seq, head.hash});
  if (head.seq - head.indexed >= most_unindexed_events)
    RunIndex::catch_up(database, std::ssize(events) + events_indexed_at_once);
  transaction.commit();
  if (database.write_ahead_pages() >= most_write_ahead_pages) database.checkpoint();
  return true;
}

namespace {

void check_room_for(const std::string& path) {
  std::string directory(parent_path(path));
  while (!exists(directory) && directory != parent_path(directory))
    directory = std::string(parent_path(directory));
  struct statvfs disk {};
  if (::access(directory.c_str(), W_OK | X_OK) != 0 || ::statvfs(directory.c_str(), &disk) != 0) {
    throw log_access_error(path, errno);
  }
  const bool has_room = disk.f_blocks == 0 || (::geteuid() == 0 ? disk.f_bfree : disk.f_bavail) > 0;
  if (!has_room) throw log_access_error(path, ENOSPC);
}

}  // namespace

std::optional<std::string> network_disk_warning(const std::string& directory) {
  constexpr std::pair<std::uint32_t, std::string_view> kinds[] = {
      {NFS_SUPER_MAGIC, "NFS"}, {CIFS_SUPER_MAGIC, "SMB"}, {SMB2_SUPER_MAGIC, "SMB"},
      {AFS_FS_MAGIC, "AFS"},    {AFS_SUPER_MAGIC, "AFS"},  {CEPH_SUPER_MAGIC, "Ceph"},
      {V9FS_MAGIC, "9P"},       {0x0BD00BD0, "Lustre"},    {0x47504653, "GPFS"}};
  struct statfs disk {};
  if (::statfs(directory.c_str(), &disk) != 0) return std::nullopt;
  for (const auto& [magic, name] : kinds) {
    if (static_cast<std::uint32_t>(disk.f_type) != magic) continue;
    return cat("the audit log in ", directory, " is on ", name,
               ", where use from a second machine can damage it; ",
               "set SBX_STATE_DIR (or the system's audit.dir) to a directory on a local disk");
  }
  return std::nullopt;
}

LogState check_log(const std::string& directory) {
  LogState state{log_path(directory)};
  const bool is_there = log_exists(state.path);
  check_room_for(state.path);
  if (!is_there) return state;
  // A write that is called off at the last moment.
  LogWriter(directory, false).append_if({}, [&state](Database& database) {
    state.format = format_of(database);
    state.runs = RunIndex(database).count();
    // Counting the rows would read the whole file.
    state.events = database.number("SELECT (SELECT max(seq) FROM events)-(SELECT min(seq) FROM events)+1");
    return false;
  });
  state.size = size_of_log(state.path);
  return state;
}

}  // namespace sbx
