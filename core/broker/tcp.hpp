#pragma once

#include <set>
#include <variant>
#include "core/broker/loopback.hpp"

namespace sbx::broker {

// TCP where the network is not open. The command's sockets are connected only to its own servers, and to the
// gateway. Functions give 0 or the error.
class Tcp {
 public:
  explicit Tcp(const Network& network) : network_(network) {}

  int bind(HeldSocket& socket, const net::Endpoint& endpoint);
  int listen(HeldSocket& socket, int backlog);
  // Where the socket is to be connected, unless that is done or refused: the error then.
  std::variant<net::Endpoint, int> route(HeldSocket& socket, const net::Endpoint& destination);

  // From then on, a server of the host's might share a port with one of the run's.
  void note_shared_ports() { may_share_ports_ = true; }

 private:
  struct Server {
    net::Endpoint shown, real;
    int family = 0;
    bool is_dual_stack = false;
  };

  void forget_closed();
  bool shares_port_with_host(int port) const;
  int carry(HeldSocket& socket, const net::Endpoint& destination);

  const Network& network_;
  std::map<ino_t, Server> servers_;
  // An epoll instance lists a socket for as long as anybody holds that, without holding it itself.
  Fd living_;
  HeldSocket entrance_;
  bool may_share_ports_ = false;
};

}  // namespace sbx::broker
