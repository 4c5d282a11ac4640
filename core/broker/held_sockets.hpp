#pragma once

#include <sys/socket.h>
#include <chrono>
#include <memory>

#include "core/broker/run_state.hpp"
#include "core/net/address.hpp"

namespace sbx::broker {

// The supervisor's copy of a socket that it has made for the command. Docker refuses pidfd_getfd, so there is
// no other way to act on one.
struct HeldSocket {
  int option(int level, int name) const;
  bool set_option(int level, int name, int value) const;
  net::Endpoint local() const;
  // ENDPOINT in the form that this socket takes.
  std::pair<sockaddr_storage, socklen_t> address_of(const net::Endpoint& endpoint) const;
  // Each gives 0 or the error.
  int bind(const net::Endpoint& endpoint) const;
  // Never blocks.
  int connect(const void* address, socklen_t size) const;
  int connect(const net::Endpoint& endpoint) const;
  bool blocks() const;
  // Gives 0, or the error if CALL gives less.
  int without_blocking(const std::function<int()>& call) const;

  Fd file;
  int family = 0, type = 0;
  ino_t inode = 0;
  std::string first_holder;  // the link in /proc at which the command got it
  bool has_failed_to_connect = false;

  // What it was bound to, as the command asked for it.
  std::optional<net::Endpoint> shown;
  std::string socket_file;
  FileTime bound_at = 0;
  // Of a UDP socket.
  Fd sender;
  std::optional<net::Endpoint> peer;
  bool looks_names_up = false;
};

// Whether a socket that is bound to BOUND gets what is sent to DESTINATION.
bool covers(const net::Endpoint& bound, bool is_dual_stack, const net::Endpoint& destination);
bool is_wildcard(const net::Address& address);

// A copy keeps its socket open, so each goes once it is connected or listens, or the command has closed its
// own.
class HeldSockets {
 public:
  using Handle = std::shared_ptr<HeldSocket>;

  // Answers CALL, which is to socket(2), with SOCKET. Its number is the one given, if that is possible. Gives
  // the number, or -1.
  int hand_in(Notification& call, HeldSocket socket, int number = -1);
  // The one in CALL's first argument. Null, with errno 0 for a socket that is not held.
  Handle find(const Notification& call) const;
  void release(const HeldSocket& socket) { sockets_.erase(socket.inode); }
  template <typename Test>
  Handle find_if(const Test& test) const {
    const auto found = std::ranges::find_if(sockets_, [&test](const auto& one) { return test(*one.second); });
    return found == sockets_.end() ? nullptr : found->second;
  }

  void release_closed();
  std::optional<Duration> time_to_look() const;

 private:
  std::map<ino_t, Handle> sockets_;
  std::size_t look_at_count_ = 0;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace sbx::broker
