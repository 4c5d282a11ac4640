#pragma once

#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {

// Empty once the process is gone.
inline std::string program_of(pid_t pid) {
  return std::string(trim(read_file(cat("/proc/", pid, "/comm")).value_or("")));
}

}  // namespace sbx
