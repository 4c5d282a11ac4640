#include "core/broker/loopback.hpp"

#include <fcntl.h>

#include "core/base/digest.hpp"

namespace sbx::broker {

// Docker's and systemd's name servers are in 127.0.0.0/16, and Debian's own name is too.
SharedLoopback::SharedLoopback()
    : base_(0x7F400000U | (static_cast<std::uint32_t>(std::stoul(random_hex(3), nullptr, 16)) & 0x3FFFFCU)),
      names_(bound_socket(SOCK_DGRAM)) {}

HeldSocket SharedLoopback::bound_socket(int type) const {
  HeldSocket socket{Fd(::socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)), AF_INET, type};
  if (socket.bind({net::Address::from_v4(base_ + 3), 0}) != 0) socket.file.reset();
  return socket;
}

Fd SharedLoopback::lookups() const { return Fd(::fcntl(names_.file.get(), F_DUPFD_CLOEXEC, 0)); }

bool bind_to_loopback_device(const HeldSocket& socket) {
  return socket.set_option(SOL_SOCKET, SO_BINDTOIFINDEX, loopback_device);
}

net::Endpoint as_destination(net::Endpoint endpoint) {
  if (is_wildcard(endpoint.address))
    endpoint.address = endpoint.address.is_v4() ? net::loopback_v4() : net::loopback_v6();
  return endpoint;
}

}  // namespace sbx::broker
