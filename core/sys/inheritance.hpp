#pragma once

#include <sys/resource.h>
#include <sys/stat.h>
#include <array>
#include <bitset>
#include <csignal>

namespace sbx {

// What a child gets from its parent, for a command that does not descend from its caller.
class Inheritance {
 public:
  static Inheritance of_this_process();
  // Limits go no higher than this process may raise them.
  void assume() const;

 private:
  mode_t umask_ = 0;
  std::bitset<NSIG> ignored_;
  std::array<rlimit, RLIMIT_NLIMITS> limits_{};
};

}  // namespace sbx
