#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace SQLite {
class Database;
class Statement;
}  // namespace SQLite

namespace sbx {

// How long to wait for another process that holds the log.
inline constexpr Duration default_lock_timeout{10'000};

std::string log_path(const std::string& directory);
// For the first of the log's files that cannot be both read and written.
std::optional<Error> access_error_among(const std::string& path);
Error locked_log_error(const std::string& path);
Error damaged_log_error(const std::string& path, std::string_view detail);
// For ERROR_NUMBER from a system call on one of the log's files.
Error log_access_error(const std::string& path, int error_number);

// A connection to the log's file. Whatever SQLite reports is thrown as an Error with its cure.
class Database {
 public:
  enum class Access { read, write };
  using Values = std::vector<std::variant<std::int64_t, std::string_view>>;

  class Rows {
   public:
    Rows(const Database& database, SQLite::Statement& statement)
        : database_(database), statement_(statement) {}
    Rows(const Rows&) = delete;
    ~Rows();

    bool next();
    int columns() const;
    // The two below convert whatever is there.
    bool is_number(int column) const;
    bool is_text(int column) const;
    std::int64_t number(int column) const;
    // Valid until the next row.
    std::string_view text(int column) const;

   private:
    const Database& database_;
    SQLite::Statement& statement_;
  };

  // Rolled back unless committed.
  class Transaction {
   public:
    Transaction(Database& database, Access access);
    Transaction(const Transaction&) = delete;
    ~Transaction();
    void commit();

   private:
    Database& database_;
  };

  // The file must exist. An empty PATH makes a temporary one.
  Database(std::string path, Access access, Duration timeout);
  void set_timeout(Duration timeout);
  Database(const Database&) = delete;
  ~Database();

  const std::string& path() const { return path_; }

  // Each SQL text is compiled once.
  Rows query(std::string_view sql, const Values& values = {});
  void run(std::string_view sql, const Values& values = {});
  // The first column of the first row, or 0.
  std::int64_t number(std::string_view sql, const Values& values = {});
  void run_script(const char* sql);

  // For a file that is still empty.
  void start_write_ahead_log();
  // Moves the write-ahead log into the main file and empties it, unless a reader is in the way.
  void checkpoint();
  // Its size after this connection's newest commit.
  int write_ahead_pages() const { return write_ahead_pages_; }
  // Whether the path no longer leads to the open file.
  bool has_moved() const;

 private:
  void check_header() const;
  Error failure(int code) const;

  std::string path_;
  Duration timeout_;
  int write_ahead_pages_ = 0;
  std::unique_ptr<SQLite::Database> connection_;
  std::map<std::string, std::unique_ptr<SQLite::Statement>, std::less<>> statements_;
};

}  // namespace sbx
