#include "core/inside/loopback.hpp"

#include <arpa/inet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <string_view>

#include "core/inside/host_faults.hpp"

namespace sbx::native {
namespace {

ifreq request_for(std::string_view interface) {
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ);
  return request;
}

// Under AI_ADDRCONFIG, glibc finds no address, not even localhost's, in a family of which the machine has
// none but 127.0.0.1 or ::1.
void add_second_addresses(const Fd& ipv4) {
  const sockaddr_in second{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
  ifreq alias = request_for("lo:1");
  std::memcpy(&alias.ifr_addr, &second, sizeof second);
  ::ioctl(ipv4.get(), SIOCSIFADDR, &alias);

  // The kernel's in6_ifreq, whose header clashes with libc's. The loopback is always interface 1.
  struct {
    in6_addr address{};
    std::uint32_t prefix_length = 128;
    int interface = 1;
  } request;
  ::inet_pton(AF_INET6, "fe80::1", &request.address);
  ::ioctl(Fd(::socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0)).get(), SIOCSIFADDR, &request);
}

}  // namespace

void enter_private_network() {
  if (::unshare(CLONE_NEWNET) != 0) fail(Step::network, errno);
  const Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request = request_for("lo");
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  if (!socket || ::ioctl(socket.get(), SIOCSIFFLAGS, &request) != 0) fail(Step::network, errno);
  add_second_addresses(socket);
}

Fd open_lookup_socket() {
  Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(53), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0
             ? std::move(socket)
             : Fd();
}

}  // namespace sbx::native
