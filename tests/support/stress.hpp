#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "core/base/text.hpp"

namespace sbx::test {

struct Stress {
  std::string state;      // of the sbx that START starts; holds no log yet
  std::string workspace;  // in which it starts
  std::function<pid_t(const Strings& arguments)> start;
  int writers = 0;
  int runs = 0;
};

struct StressResult {
  int acknowledged = 0;  // sbx exited 0
  int killed = 0;
  int lost = 0;  // as the log shows them
  int verified_meanwhile = 0;
  off_t largest_write_ahead_log = 0;
  Strings complaints;  // each a broken promise
};

// Keeps that many runs going at once, kills about one in eight at a random moment, verifies the log now and
// then, and at the end holds the log against what really happened.
StressResult stress_log(const Stress& stress);

}  // namespace sbx::test
