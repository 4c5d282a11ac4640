#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <ctime>

namespace sbx {

// Nanoseconds, as files are stamped.
using FileTime = std::int64_t;

template <typename Stamp>
FileTime file_time(const Stamp& stamp) {
  return FileTime{stamp.tv_sec} * 1'000'000'000 + stamp.tv_nsec;
}

// Files are stamped by the kernel's ticks, so one that changes from now on may seem as old as this.
inline FileTime last_tick() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return file_time(now);
}

// No file that changes from now on seems older than this. Since Linux 6.13 all that changed earlier do;
// before, those of the same tick do not.
FileTime next_file_time();

// No file that has changed before now seems newer than this.
inline FileTime precise_now() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return file_time(now);
}

}  // namespace sbx
