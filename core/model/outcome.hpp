#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/sys/procfs.hpp"

namespace sbx {

namespace exit_code {
inline constexpr int end_not_recorded = 122;
inline constexpr int timed_out = 124;
inline constexpr int cannot_start = 125;
inline constexpr int refused = 126;
inline constexpr int not_executable = 126;
inline constexpr int not_found = 127;
inline constexpr int signal_base = 128;
inline constexpr int limit_hit = 137;
}  // namespace exit_code

struct Exited {
  int code = 0;
};
struct Signalled {
  int signal = 0;
};
struct TimedOut {
  Duration after{};
};
struct LimitHit {
  std::string limit;  // the key under [limits]
};
struct Refused {
  std::string message;
};
struct FailedToStart {
  std::string message;
  int code = exit_code::cannot_start;
};

using Outcome = std::variant<Exited, Signalled, TimedOut, LimitHit, Refused, FailedToStart>;

// As in the run record: "exited", "signalled", "timed_out", "limit", "refused" or "failed".
std::string_view name_of(const Outcome& outcome);
// As a shell would give it.
int exit_code_of(const Outcome& outcome);

struct RunEnd {
  Outcome outcome;
  std::optional<Usage> usage;  // absent when nothing ran
  Bytes output_dropped = 0;
  Strings attention;                    // the ids of its notices
  std::optional<std::int64_t> changes;  // if they were recorded
  bool has_lost_output = false;         // sbx could not write what the command had handed it

  // What `sbx run` exits with. The command would have failed if it had met the fault itself.
  int status() const { return std::max(exit_code_of(outcome), has_lost_output ? 1 : 0); }
};

}  // namespace sbx
