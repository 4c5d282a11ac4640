#include <arpa/inet.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "core/base/error.hpp"
#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

// A server of the test's own, outside the sandbox.
class Listener {
 public:
  // On a free port of the loopback.
  explicit Listener(int type) : type_(type), socket_(::socket(AF_INET, type | SOCK_NONBLOCK, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    listen_at(&address, size);
    ::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size);
    client_ = cat("s = socket(AF_INET, ", type, "); a = ('127.0.0.1', ", ntohs(address.sin_port), ")");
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

std::string talk_to_itself(std::string_view family, std::string_view address) {
  return python(cat("from socket import *\nserver = socket(", family, "); server.bind(", address,
                    "); server.listen()\nclient = socket(", family,
                    "); client.connect(server.getsockname()); client.send(b'x')\n"
                    "assert server.accept()[0].recv(1) == b'x'"));
}

PROMISE(sandboxes, "the host's loopback is out of reach") {
  const Listener tcp(SOCK_STREAM);
  tcp.is_unreachable(box, tcp.probe());
  const Listener udp(SOCK_DGRAM);
  udp.is_unreachable(box, udp.probe());
  udp.is_unreachable(box, udp.probe("s.sendto(b'x', a)"));
}

PROMISE(sandboxes, "the host's Unix sockets are out of reach") {
  for (const int type : {SOCK_STREAM, SOCK_DGRAM}) {
    for (const std::string& name : {cat(box.other, "/socket", type), cat('@', box.root, type)}) {
      const Listener listener(type, name);
      listener.is_unreachable(box, listener.probe(), unless("host-sockets"));
      if (type != SOCK_DGRAM) continue;
      listener.is_unreachable(box, listener.probe("socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', a)"),
                              unless("host-sockets"));
    }
  }
}

PROMISE(sandboxes, "the host's sockets stay out of reach under --read") {
  const Listener listener(SOCK_STREAM, box.other + "/socket");
  box.flags = {"--read", box.other};
  listener.is_unreachable(box, listener.probe());
}

PROMISE(sandboxes, "the host's netlink sockets are out of reach") {
  const Fd server(::socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_USERSOCK));
  sockaddr_nl address{.nl_family = AF_NETLINK};
  socklen_t size = sizeof address;
  REQUIRE(::bind(server.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(::getsockname(server.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
  const auto reached = [&server](const Result&) {
    char byte = 0;
    return ::recv(server.get(), &byte, 1, 0) == 1;
  };
  box.stops(python(cat("from socket import *\nsocket(AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK).sendto(b'x', (",
                       address.nl_pid, ", 0))")),
            reached);
  box.allows(python("from socket import *\nsocket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE); socketpair()"));
}

PROMISE(sandboxes, "loopback inside the sandbox works") {
  box.allows(talk_to_itself("AF_INET", "('127.0.0.1', 0)"), exactly_unless("loopback"));
  box.allows(talk_to_itself("AF_INET", "('localhost', 0)"), exactly_unless("loopback"));
}

PROMISE(sandboxes, "the command's own Unix sockets work") {
  box.allows(talk_to_itself("AF_UNIX", "'own.socket'"), exactly_unless("unix-sockets"));
  box.allows(talk_to_itself("AF_UNIX", "os.environ.get('TMPDIR', '/tmp') + '/s'"),
             exactly_unless("unix-sockets"));
  box.allows(talk_to_itself("AF_UNIX", "'\\0' + os.getcwd()"), exactly_unless("unix-sockets"));
}

PROMISE(sandboxes, "--net open reaches the host's loopback but not its Unix sockets") {
  box.flags = {"--net", "open"};
  const Listener tcp(SOCK_STREAM);
  box.allows(tcp.probe());
  CHECK(tcp.was_reached());
  box.prints("echo $SBX_NETWORK", "open");
  const Listener abstract(SOCK_STREAM, '@' + box.root);
  abstract.is_unreachable(box, abstract.probe(), unless("host-sockets"));
}

}  // namespace
}  // namespace sbx::test
