#pragma once

#include <optional>
#include <string>

#include "core/base/error.hpp"

namespace sbx {

// How a run's limits on memory, processes and CPU time would be kept.
struct LimitMethod {
  std::string cgroup;  // the delegated one; empty if there is only the watcher
  std::optional<Error> why_no_cgroup;
  bool stops_runs = false;  // since $SBX_CGROUP is of no use
};

// Makes a cgroup as a run would, and moves a process into it. BACKEND is empty if none was chosen.
LimitMethod probe_limit_method(const std::string& backend);

}  // namespace sbx
