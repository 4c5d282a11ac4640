#pragma once

#include <chrono>
#include <optional>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

// One of the caller's own programs, which sbx runs outside the sandbox.
struct HostProgram {
  Strings argv;  // the first is a path
  Environment environment;
};

struct HostResult {
  bool has_succeeded = false;
  bool has_timed_out = false;
  std::string out;
  std::string complaint;  // the last line of its stderr
};

// It starts in /, and has no terminal to ask at. Destroying this ends it.
class HostProcess {
 public:
  HostProcess(HostProgram program, std::string_view input, Duration timeout);
  HostProcess(const HostProcess&) = delete;
  ~HostProcess();

  // Nothing while it runs.
  std::optional<HostResult> result();
  HostResult await();

 private:
  Fd out_, err_;
  std::chrono::steady_clock::time_point deadline_;
  pid_t pid_ = -1;
};

}  // namespace sbx
