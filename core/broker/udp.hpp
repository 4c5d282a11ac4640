#pragma once

#include <variant>
#include "core/broker/loopback.hpp"

namespace sbx::broker {

// UDP where the network is not open.
//
// A filter cannot see where sendmsg(2) sends. So the command's socket is shut for sending, which nothing can
// undo, and only receives. Each has a sender at the same address, which only the supervisor holds. That also
// keeps the host's servers from the port.
class Udp {
 public:
  explicit Udp(const Network& network) : network_(network) {}

  // Answers socket(2).
  void hand_in(Notification& call, HeldSocket socket);
  // Each gives 0 or the error.
  int bind(HeldSocket& socket, const net::Endpoint& endpoint);
  int connect(HeldSocket& socket, const std::optional<net::Endpoint>& peer);
  // Answers any of the calls that write.
  void send(Notification& call, HeldSocket& socket);
  // Resolvers check that an answer comes from the port that they have asked at.
  void receive(Notification& call, const HeldSocket& socket) const;

 private:
  int ensure_bound(HeldSocket& socket);
  std::variant<net::Endpoint, int> route(HeldSocket& socket, const net::Endpoint& destination);
  long send_one(HeldSocket& socket, std::string_view bytes, const std::string& address);

  const Network& network_;
};

// For one that has left its range of descriptors.
Notice misplaced_udp_socket();

// Nothing unless BYTES are a whole address of IPv4 or IPv6.
std::optional<net::Endpoint> endpoint_in(std::string_view bytes);

}  // namespace sbx::broker
