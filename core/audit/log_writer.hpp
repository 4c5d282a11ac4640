#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/audit/database.hpp"
#include "core/audit/event.hpp"
#include "core/audit/lock_file.hpp"
#include "core/audit/syslog.hpp"
#include "core/base/units.hpp"

namespace sbx {

struct LogSettings {
  std::string directory;
  bool durable = false;
  std::string syslog_socket;  // empty for none
};
LogSettings log_settings(const AuditPolicy& policy, const Caller& caller);

// Appends to the chain. For one thread, and not to be used or destroyed in a forked child.
class LogWriter {
 public:
  // Makes the directory and the log if they are missing. With DURABLE, each commit is synced to the disk.
  LogWriter(const std::string& directory, bool durable, Duration timeout = default_lock_timeout);
  explicit LogWriter(const LogSettings& settings);

  // How long to wait for other writers from now on.
  void set_timeout(Duration timeout) { database_->set_timeout(timeout_ = timeout); }

  // Does ahead what the first append would have to.
  void prepare_to_append();
  // All or none, in one transaction.
  void append(std::span<const Event> events);
  // Only if CONDITION holds, with no other writer between the two.
  bool append_if(std::span<const Event> events, const std::function<bool(Database&)>& condition);
  // Runs WORK in a writer's turn but outside any transaction, and then empties the write-ahead log.
  void maintain(const std::function<void(Database&)>& work);

  // In many short turns.
  void index_all();
  // For reading.
  Database& database() { return *database_; }
  // RUN shows as running, not lost, for as long as this writer exists.
  void mark_alive(std::string_view run) const { lock_.mark_alive(run); }

 private:
  // Adds each record to STORED, unless that is null.
  bool commit(std::span<const Event> events, const std::function<bool(Database&)>& condition,
              Strings* stored);

  Duration timeout_;
  LockFile lock_;
  std::unique_ptr<Database> database_;
  std::string write_ahead_path_;
  ino_t write_ahead_inode_ = 0;
  std::optional<Syslog> syslog_;
};

struct LogState {
  std::string path;
  std::int64_t format = 0;  // 0 until the first run makes the log
  std::int64_t runs = 0;
  std::int64_t events = 0;
  Bytes size = 0;  // with the write-ahead log
};

// What to tell the user if DIRECTORY is on a network file system. SQLite's write-ahead log relies on shared
// memory, which two machines do not have.
std::optional<std::string> network_disk_warning(const std::string& directory);

// Throws, with the cause and the cure, if a run could not be recorded in DIRECTORY. Records nothing, and
// does not create a missing log.
LogState check_log(const std::string& directory);

}  // namespace sbx
