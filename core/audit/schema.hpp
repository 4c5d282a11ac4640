#pragma once

#include <cstdint>
#include <string>

#include "core/audit/database.hpp"

// The log's format.
//
//   events      the chain, and the only source of truth
//   head        one row: the newest record's seq and hash, the seq up to which the rest is derived, and
//               (since format 2) the seq up to which the log is pruned
//   runs        for each run, by the seq of its first event, which events hold its facts and its end, and
//               when it started
//   run_keys    the runs that have a key, such as "risk=high", in the order of the chain
//   run_events  the events of each run
//
// An append touches the first two alone. The others follow in batches (run_index.hpp), and emptying them
// and setting head.indexed_seq to 0 has them made again.
namespace sbx {

inline constexpr std::int64_t current_log_format = 3;

// 0 for a file with nothing in it yet. Throws for a newer format, and for another program's database.
std::int64_t format_of(Database& database);
// Brings an empty file or an older format up to date.
void upgrade(Database& database);

// For reading an older format, whose derived tables are of no use: gives this connection empty ones of its
// own.
void shadow_derived_tables(Database& database);

// A file that only takes up room, which a prune gives back when the disk is full.
std::string reserve_path(const std::string& path);
void fill_reserve(const std::string& path);

// Whether there is a file with content. Throws if that cannot be told, or if something else is in its place.
bool log_exists(const std::string& path);
// Where PATH is a symbolic link, SQLite keeps this beside its target.
std::string write_ahead_path(const std::string& path);
// With the write-ahead log.
Bytes size_of_log(const std::string& path);

struct Head {
  std::int64_t seq = 0;
  std::string hash;
  std::int64_t indexed = 0;
  // Rows up to here count as gone, though a prune may still be deleting them.
  std::int64_t pruned = 0;
};
Head head_of(Database& database);

}  // namespace sbx
