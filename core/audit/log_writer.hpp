#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/audit/database.hpp"
#include "core/audit/event.hpp"
#include "core/audit/lock_file.hpp"
#include "core/audit/syslog.hpp"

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
  LogWriter(const std::string& directory, bool durable, Duration patience = default_patience);
  explicit LogWriter(const LogSettings& settings);

  // How long to wait for other writers from now on.
  void set_patience(Duration patience) { database_->set_patience(patience_ = patience); }

  // Does ahead what the first append would have to.
  void prepare_to_append();
  // All or none, in one transaction.
  void append(std::span<const Event> events);
  // Only if CONDITION holds, with no other writer between the two.
  bool append_if(std::span<const Event> events, const std::function<bool(Database&)>& condition);
  // Runs WORK in a writer's turn but outside any transaction, and then empties the write-ahead log.
  void maintain(const std::function<void(Database&)>& work);

  // RUN shows as running, not lost, for as long as this writer exists.
  void mark_alive(std::string_view run) const { lock_.mark_alive(run); }

 private:
  // Adds each record to STORED, unless that is null.
  bool commit(std::span<const Event> events, const std::function<bool(Database&)>& condition,
              Strings* stored);

  Duration patience_;
  LockFile lock_;
  std::unique_ptr<Database> database_;
  std::optional<Syslog> syslog_;
};

}  // namespace sbx
