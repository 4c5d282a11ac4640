#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace sbx {

// A program that a run is about to execute. Paths are as the sandbox sees them.
struct ExecCall {
  std::int64_t id = 0;  // 1 for the command itself, then in order
  std::optional<std::int64_t>
      parent;  // the call that began the process that makes this one, or its nearest forebear
  pid_t pid = 0;
  std::string path;
  std::string file;  // the same, or what it leads to if it is a link
  Strings argv;      // empty where the process would not be read
  std::string directory;
  Duration at{};  // since the start of the run
};

}  // namespace sbx
