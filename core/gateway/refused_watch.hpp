#pragma once

#include "core/net/address.hpp"
#include "core/sys/fd.hpp"

// Connections that the sandbox's kernel refuses never reach a listener, so they are read off its answers.
namespace sbx::net {

// A raw socket in the calling thread's network that gets just those. Closed if there is no such FAMILY.
Fd watch_refusals(int family);
// Where the next refused connection was headed, if one is waiting.
std::optional<Endpoint> next_refused(int socket);

// The TCP servers in the network of the thread that makes this, which must be able to open /proc.
class HostListeners {
 public:
  HostListeners();
  bool include(int port) const;

 private:
  std::array<Fd, 2> tables_;
};

}  // namespace sbx::net
