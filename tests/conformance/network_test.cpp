#include <linux/netlink.h>
#include <sys/socket.h>

#include <cstddef>

#include "core/base/error.hpp"
#include "tests/conformance/listener.hpp"
#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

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
  box.allows(talk_to_itself("AF_INET", "('127.0.0.1', 0)"));
  box.allows(talk_to_itself("AF_INET", "('localhost', 0)"));
  // Docker gives a container without a network no IPv6.
  const char* ipv6 = box.backend.name == "docker" ? "" : "(AF_INET6, '::1')";
  box.allows(python(
      cat("from socket import *\nfor family, host in (AF_INET, '127.0.0.1'), (AF_INET, ''), ", ipv6, R"(:
    server = create_server((host, 0), family=family); address = server.getsockname()
    client = socket(family); client.connect(address); client.close()
    assert server.accept()[0].recv(1) == b''
    try: create_server(('::', address[1]), family=AF_INET6, dualstack_ipv6=True); sys.exit('two servers')
    except OSError: pass
    server.close(); assert socket(family).connect_ex(address) != 0
    one, other = socket(family, SOCK_DGRAM), socket(family, SOCK_DGRAM)
    one.bind((host, 0)); other.sendto(b'a', one.getsockname())
    one.sendmsg([b'b', b'c'], [], 0, one.recvfrom(9)[1])
    data, source = other.recvfrom(9); assert (data, source[1]) == (b'bc', one.getsockname()[1])
    other.connect(source); os.write(other.fileno(), b'd'); assert one.recv(9) == b'd'
    for kind in SOCK_STREAM, SOCK_DGRAM:
        probe = socket(family, kind); probe.bind((host, 0)); address = probe.getsockname()
        try: socket(family, kind).bind(address); sys.exit('bound twice')
        except OSError: probe.close()
        again = socket(family, kind); again.bind(address); assert again.getsockname() == address)")));
}

PROMISE(sandboxes, "the command's own Unix sockets work") {
  box.allows(talk_to_itself("AF_UNIX", "'own.socket'"));
  box.allows(talk_to_itself("AF_UNIX", "os.environ.get('TMPDIR', '/tmp') + '/s'"));
  box.allows(talk_to_itself("AF_UNIX", "'\\0' + os.getcwd()"));
}

PROMISE(sandboxes, "a client waits for a server whose queue is full") {
  box.allows(python(R"(import threading, time; from socket import *
for family, address in (AF_INET, ('127.0.0.1', 0)), (AF_UNIX, 'full.socket'):
    server = socket(family); server.bind(address); server.listen(0)
    threading.Timer(0.2, lambda: [server.accept()[0].send(b'x') for _ in range(2)]).start()
    clients = [socket(family) for _ in range(2)]
    for client in clients: client.connect(server.getsockname())
    assert [client.recv(1) for client in clients] == [b'x'] * 2)"));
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
