#pragma once

#include <sys/types.h>

#include <optional>

#include "core/model/outcome.hpp"

namespace sbx {

struct ProcessStatus {
  pid_t parent = 0;
  Duration cpu{};  // with that of the children it has reaped
  Bytes resident = 0;
  std::int64_t born = 0;  // in clock ticks since boot
  std::uint64_t threads = 0;
};

// Nothing for a process that is gone.
std::optional<ProcessStatus> process_status(pid_t pid);

// Of the children that this process has reaped, and theirs.
Usage reaped_usage();

}  // namespace sbx
