#include "backends/native/network.hpp"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "core/inside/host_faults.hpp"
#include "core/sys/fd.hpp"

namespace sbx::native {

void enter_private_network() {
  if (::unshare(CLONE_NEWNET) != 0) fail(Step::network, errno);
  const Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  if (!socket || ::ioctl(socket.get(), SIOCSIFFLAGS, &request) != 0) fail(Step::network, errno);
}

}  // namespace sbx::native
