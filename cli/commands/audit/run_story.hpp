#pragma once

#include <map>
#include <vector>

#include "core/audit/log_reader.hpp"
#include "core/model/events.hpp"

namespace sbx {

// What a run's events tell, for those who cannot ask the log: a report, a summary or a list of changes.
struct RunStory {
  struct Host {
    std::int64_t connections = 0, bytes = 0;
    std::string block;  // why it was blocked, if it was
  };

  // Gives VISIT each event too.
  RunStory(const LogReader& log, const Json& run, const std::function<void(const Json&)>& visit = {});

  Strings concerns;  // what is behind its attention, in words
  std::vector<FileChange> changes;
  std::map<std::string, Host>
      hosts;  // with their ports; a blocked one has an entry of its own, with a blank added
  std::map<std::int64_t, std::string> programs;  // by the ids of their execs
};

}  // namespace sbx
