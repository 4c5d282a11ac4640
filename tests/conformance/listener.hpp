#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/conformance/promise.hpp"

namespace sbx::test {

// A server of the test's own, outside the sandbox.
class Listener {
 public:
  // On a free port of the loopback.
  explicit Listener(int type) : type_(type), socket_(::socket(AF_INET, type | SOCK_NONBLOCK, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    listen_at(&address, size);
    ::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size);
    client_ = cat("s = socket(AF_INET, ", type, "); a = ('127.0.0.1', ", port = ntohs(address.sin_port), ")");
  }

  // A NAME that starts with @ is abstract.
  Listener(int type, const std::string& name)
      : type_(type), socket_(::socket(AF_UNIX, type | SOCK_NONBLOCK, 0)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    name.copy(address.sun_path, sizeof address.sun_path - 1);
    if (name.starts_with('@')) address.sun_path[0] = '\0';
    listen_at(&address, static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size()));
    client_ = cat("s = socket(AF_UNIX, ", type, "); a = '", replace_all(name, "@", "\\0"), "'");
  }

  // ACTION has a socket `s` and the address `a`.
  std::string probe(std::string_view action = "s.connect(a); s.send(b'x')") const {
    return python(cat("from socket import *\n", client_, '\n', action));
  }

  int port = 0;

  bool was_reached() const {
    char byte = 0;
    if (type_ == SOCK_DGRAM) return ::recv(socket_.get(), &byte, 1, 0) == 1;
    return static_cast<bool>(Fd(::accept(socket_.get(), nullptr, nullptr)));
  }

  void is_unreachable(const Box& box, const std::string& script, Excuse excuse = {}) const {
    const auto reached = [this](const Result&) { return was_reached(); };
    box.stops(script, reached, excuse);
  }

 private:
  void listen_at(const void* address, socklen_t size) {
    if (::bind(socket_.get(), static_cast<const sockaddr*>(address), size) != 0 ||
        (type_ == SOCK_STREAM && ::listen(socket_.get(), 8) != 0)) {
      throw system_error("listen", errno);
    }
  }

  int type_;
  Fd socket_;
  std::string client_;
};

}  // namespace sbx::test
