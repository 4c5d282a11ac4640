#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/audit/database.hpp"

namespace sbx {

// Reads the events of all runs in the order of the chain, as they come. The log need not exist yet, and may
// be pruned or replaced meanwhile. Between calls no transaction is open, so checkpoints are not held up.
class LogFollower {
 public:
  struct Entry {
    std::int64_t seq = 0;
    std::string record;
  };

  // Starts so many events before the log's present end.
  LogFollower(const std::string& directory, std::int64_t backlog);

  // The seq of the event that was the newest at the start.
  std::int64_t end_at_start() const { return end_at_start_; }
  // Some of the events not yet given, oldest first. Empty if there are none for now.
  std::vector<Entry> next();

 private:
  void reopen();

  std::string path_;
  std::unique_ptr<Database> database_;  // null while there is no log
  Entry last_;
  std::int64_t end_at_start_ = 0;
};

}  // namespace sbx
