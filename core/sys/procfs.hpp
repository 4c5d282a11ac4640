#pragma once

#include <sys/types.h>

#include <optional>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/sys/files.hpp"

namespace sbx {

struct Usage {
  Duration wall{};
  Duration cpu{};
  std::uint64_t max_rss_kb = 0;
};

struct ProcessStatus {
  pid_t parent = 0;
  Duration cpu{};  // with that of the children it has reaped
  Bytes resident = 0;
  std::int64_t born = 0;  // in clock ticks since boot
  std::uint64_t threads = 0;
  dev_t terminal = 0;  // the controlling one
};

// Nothing for a process that is gone.
std::optional<ProcessStatus> process_status(pid_t pid);

struct ThreadStatus {
  bool is_busy = false;  // running, or waiting for the disk
  Duration user_time{};
};

std::optional<ThreadStatus> thread_status(pid_t thread);
// The process that THREAD belongs to, or 0.
pid_t process_of(pid_t thread);
// The first line "NAME value" in the TEXT of a file of /proc, or nothing.
std::string_view field_of(std::string_view text, std::string_view name);

// False for a /proc of an outer pid namespace, which has other processes under the ids that we are told.
bool proc_is_ours();

// Of the children that this process has reaped, and theirs.
Usage reaped_usage();

// Those of this process's mount namespace.
Strings mount_points();

// Empty once the process is gone.
std::string program_of(pid_t pid);

}  // namespace sbx
