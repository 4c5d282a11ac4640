#include "core/audit/database.hpp"

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <sqlite3.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <thread>

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

int in_milliseconds(Duration timeout) { return static_cast<int>(timeout.count()); }

int note_write_ahead_pages(void* counter, sqlite3* /*connection*/, const char* /*schema*/, int pages) {
  *static_cast<int*>(counter) = pages;
  return SQLITE_OK;
}

// After a failed commit, only the write-ahead log's file remembers the reason.
int system_errno_of(sqlite3* connection) {
  int reason = 0;
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&file));
  if (file != nullptr && file->pMethods != nullptr)
    file->pMethods->xFileControl(file, SQLITE_FCNTL_LAST_ERRNO, &reason);
  return reason != 0 ? reason : sqlite3_system_errno(connection);
}

}  // namespace

std::string log_path(const std::string& directory) { return join_path(directory, "audit.db"); }

std::optional<Error> access_error_among(const std::string& path) {
  for (const char* suffix : {"", "-wal", "-shm"}) {
    const std::string file = (*suffix == 0 ? path : real_path(path).value_or(path)) + suffix;
    if (::access(file.c_str(), R_OK | W_OK) != 0 && (*suffix == 0 || errno != ENOENT))
      return log_access_error(file, errno);
  }
  return std::nullopt;
}

Error locked_log_error(const std::string& path) {
  return Error(cat("the audit log ", path, " is locked by another process"),
               "close the program that is writing to it, or resume the sbx that is stopped, and try again");
}

Error damaged_log_error(const std::string& path, std::string_view detail) {
  return Error(cat("the audit log ", path, " is damaged (", detail, ")"),
               "move audit.db* aside, then restore a backup or let sbx start a new log");
}

Error log_access_error(const std::string& path, int error_number) {
  const bool is_full =
      error_number == EIO || error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG;
  return system_error(
      cat("use the audit log ", path), error_number,
      is_full ? "check its disk, and free some space there or raise the limit that is in the way"
              : "check its owner and permissions, or set SBX_STATE_DIR to a directory of your own");
}

Database::Database(std::string path, Access access, Duration timeout)
    : path_(std::move(path)), timeout_(timeout) {
  const int mode = access == Access::write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
  try {
    connection_ = std::make_unique<SQLite::Database>(path_.c_str(), mode | SQLITE_OPEN_NOMUTEX,
                                                     in_milliseconds(timeout));
  } catch (const SQLite::Exception& problem) {
    throw failure(problem.getErrorCode());
  }
  // A checkpoint syncs the disk, which takes longer than all the rest of a short run.
  sqlite3_db_config(connection_->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_wal_hook(connection_->getHandle(), note_write_ahead_pages, &write_ahead_pages_);
  check_header();
}

Database::~Database() = default;

void Database::set_timeout(Duration timeout) {
  timeout_ = timeout;
  connection_->setBusyTimeout(in_milliseconds(timeout));
}

// SQLite takes the first page from the write-ahead log if it can, and would in time write over a file that
// is no database. This reads through its descriptor, because closing another would drop its locks.
void Database::check_header() const {
  constexpr std::string_view magic = "SQLite format 3";
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection_->getHandle(), "main", SQLITE_FCNTL_FILE_POINTER,
                       static_cast<void*>(&file));
  sqlite3_int64 size = 0;
  if (path_.empty()) return;
  if (file->pMethods->xFileSize(file, &size) == SQLITE_OK && size == 0) return;
  std::array<char, magic.size()> header{};
  file->pMethods->xRead(file, header.data(), header.size(), 0);
  if (std::string_view(header.data(), header.size()) != magic) throw failure(SQLITE_NOTADB);
}

Error Database::failure(int code) const {
  const int reason = connection_ ? system_errno_of(connection_->getHandle()) : 0;
  switch (code & 0xFF) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
      return locked_log_error(path_);
    case SQLITE_FULL:
      return log_access_error(path_, ENOSPC);
    case SQLITE_NOMEM:
      return Error(cat("there is not enough memory to use the audit log ", path_));
    case SQLITE_IOERR:
      return log_access_error(path_, reason != 0 ? reason : EIO);
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
    case SQLITE_PERM:
      return access_error_among(path_).value_or(log_access_error(path_, reason != 0 ? reason : EACCES));
    case SQLITE_ERROR:
      return damaged_log_error(path_, connection_ ? connection_->getErrorMsg() : sqlite3_errstr(code));
    default:
      return damaged_log_error(path_, sqlite3_errstr(code));
  }
}

Database::Rows Database::query(std::string_view sql, const Values& values) {
  try {
    auto found = statements_.find(sql);
    if (found == statements_.end()) {
      found =
          statements_.emplace(sql, std::make_unique<SQLite::Statement>(*connection_, std::string(sql))).first;
    }
    SQLite::Statement& statement = *found->second;
    int position = 0;
    for (const auto& value : values) {
      if (const auto* text = std::get_if<std::string_view>(&value)) {
        statement.bind(++position, std::string(*text));
      } else {
        statement.bind(++position, std::get<std::int64_t>(value));
      }
    }
    return {*this, statement};
  } catch (const SQLite::Exception& problem) {
    throw failure(problem.getErrorCode());
  }
}

void Database::run(std::string_view sql, const Values& values) { query(sql, values).next(); }

std::int64_t Database::number(std::string_view sql, const Values& values) {
  Rows rows = query(sql, values);
  return rows.next() ? rows.number(0) : 0;
}

void Database::run_script(const char* sql) {
  if (const int code = connection_->tryExec(sql); code != SQLITE_OK) throw failure(code);
}

void Database::start_write_ahead_log() {
  // This pragma does not wait for others by itself.
  const auto deadline = std::chrono::steady_clock::now() + timeout_;
  while (const int code = connection_->tryExec("PRAGMA journal_mode=WAL")) {
    if (code != SQLITE_BUSY || std::chrono::steady_clock::now() > deadline) throw failure(code);
    std::this_thread::sleep_for(Duration(1));
  }
}

// All is committed already, so a failure loses nothing; the next writer tries again.
void Database::checkpoint() {
  connection_->setBusyTimeout(0);
  sqlite3_wal_checkpoint_v2(connection_->getHandle(), "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  connection_->setBusyTimeout(in_milliseconds(timeout_));
}

bool Database::has_moved() const {
  int moved = 0;
  sqlite3_file_control(connection_->getHandle(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

Database::Rows::~Rows() { statement_.tryReset(); }

bool Database::Rows::next() {
  const int code = statement_.tryExecuteStep();
  if (code != SQLITE_ROW && code != SQLITE_DONE) throw database_.failure(code);
  return code == SQLITE_ROW;
}

int Database::Rows::columns() const { return statement_.getColumnCount(); }

bool Database::Rows::is_number(int column) const { return statement_.getColumn(column).isInteger(); }

bool Database::Rows::is_text(int column) const { return statement_.getColumn(column).isText(); }

std::int64_t Database::Rows::number(int column) const { return statement_.getColumn(column).getInt64(); }

std::string_view Database::Rows::text(int column) const {
  const SQLite::Column value = statement_.getColumn(column);
  const char* bytes = value.getText();
  return {bytes, static_cast<std::size_t>(value.getBytes())};
}

Database::Transaction::Transaction(Database& database, Access access) : database_(database) {
  database_.run(access == Access::write ? "BEGIN IMMEDIATE" : "BEGIN");
}

Database::Transaction::~Transaction() {
  if (sqlite3_get_autocommit(database_.connection_->getHandle()) == 0)
    database_.connection_->tryExec("ROLLBACK");
}

void Database::Transaction::commit() { database_.run("COMMIT"); }

}  // namespace sbx
