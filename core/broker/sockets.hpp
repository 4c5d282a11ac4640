#pragma once

#include "core/broker/tcp.hpp"
#include "core/broker/udp.hpp"
#include "core/broker/unix_sockets.hpp"

namespace sbx::broker {

// Answers the calls on sockets. The supervisor makes each socket, reads an address once, and acts on its
// copy.
//
// Another thread can put any socket at a call's descriptor, and any address at its pointer. So a call goes on
// to the kernel only where it would be harmless with all of those.
class SocketBroker {
 public:
  SocketBroker(RunState& run, FileBroker& files, WaitingCalls& waiting, const SharedLoopback& loopback,
               net::GatewayProcess* gateway);

  // With HAS_INNER_RULES, the caller reaches only the Unix sockets of its like.
  void handle(Notification call, bool has_inner_rules);

  HeldSockets held;

 private:
  void make(Notification& call);
  void set_option(Notification& call);
  void bind(Notification& call, HeldSocket& socket, const std::string& address);
  void listen(Notification& call, HeldSocket& socket);
  void connect(Notification call, const HeldSockets::Handle& socket, const std::string& address);
  void connect_stream(Notification call, const HeldSockets::Handle& socket, UnixSockets::Target target);
  void answer_for_other_socket(Notification& call) const;
  void transfer(Notification& call);

  RunState& run_;
  WaitingCalls& waiting_;
  const bool is_open_;
  // Landlock then refuses the command every connection that it must not make.
  const bool kernel_guards_connections_;
  Network network_;
  Tcp tcp_;
  Udp udp_;
  UnixSockets usual_unix_, inner_unix_;
  UnixSockets* unix_ = nullptr;  // that of the call at hand
  FileBroker& files_;
};

}  // namespace sbx::broker
