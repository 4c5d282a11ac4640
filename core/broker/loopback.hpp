#pragma once

#include "core/broker/held_sockets.hpp"
#include "core/net/gateway_process.hpp"

namespace sbx::broker {

// A run's place on the host's loopback: three addresses that are picked for it, and its name server's socket.
class SharedLoopback {
 public:
  SharedLoopback();

  // Where a server of that family goes if the host has taken its port.
  net::Address alias_for(int family) const {
    return net::Address::from_v4(base_ + (family == AF_INET ? 1 : 2));
  }
  // A new socket of the supervisor's, at a free port. Its file is closed if there is no loopback.
  HeldSocket bound_socket(int type) const;
  // For whoever answers. This one stays open, so that nobody else can get the port.
  Fd lookups() const;
  net::Endpoint name_server() const { return names_.local(); }

 private:
  std::uint32_t base_;
  HeldSocket names_;
};

// What the parts for TCP and UDP work with.
struct Network {
  RunState& run;
  HeldSockets& sockets;
  const SharedLoopback& loopback;
  net::GatewayProcess* gateway;  // null without one

  bool has_gateway() const { return gateway != nullptr && gateway->is_serving(); }
};

// In every network namespace.
inline constexpr int loopback_device = 1;
// Such a socket can neither send nor receive by another device, and the command cannot undo that.
bool bind_to_loopback_device(const HeldSocket& socket);
// To the kernel, a wildcard as a destination means this machine.
net::Endpoint as_destination(net::Endpoint endpoint);

}  // namespace sbx::broker
