#pragma once

#include <sys/types.h>

#include <array>

namespace sbx::native {

// A network namespace with only its loopback. Making one takes as long as all the mounts, so a helper that
// shares this process's memory does it meanwhile.
class PrivateNetwork {
 public:
  PrivateNetwork();
  PrivateNetwork(const PrivateNetwork&) = delete;
  PrivateNetwork& operator=(const PrivateNetwork&) = delete;
  ~PrivateNetwork() { await_helper(); }

  void enter();

 private:
  void await_helper();

  pid_t helper_ = -1;
  int namespace_ = -1;  // set by the helper
  alignas(16) std::array<char, 16384> helper_stack_;
};

}  // namespace sbx::native
