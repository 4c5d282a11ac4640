#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/units.hpp"

namespace sbx {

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
