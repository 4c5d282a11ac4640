#include "backends/common/landlock_abi.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace sbx::landlock {

Abi running_abi() {
  constexpr unsigned ask_for_version = 1;
  static const long version = ::syscall(__NR_landlock_create_ruleset, nullptr, 0, ask_for_version);
  return {static_cast<int>(std::max(version, 0L))};
}

}  // namespace sbx::landlock
