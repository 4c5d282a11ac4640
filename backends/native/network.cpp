#include "backends/native/network.hpp"

#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "backends/native/host_faults.hpp"
#include "core/sys/cpu_hint.hpp"
#include "core/sys/fd.hpp"

namespace sbx::native {
namespace {

// Gives a socket in the new namespace, or -1. The helper runs this, so it must not allocate or throw.
int move_to_new_network() {
  if (::unshare(CLONE_NEWNET) != 0) return -1;
  const int socket = ::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  return socket >= 0 && ::ioctl(socket, SIOCSIFFLAGS, &request) == 0 ? socket : -1;
}

int make_network(void* result) {
  const int socket = move_to_new_network();
  if (socket < 0) return 1;
  *static_cast<int*>(result) = ::ioctl(socket, SIOCGSKNS);
  return ::close(socket);
}

}  // namespace

PrivateNetwork::PrivateNetwork() {
  helper_ = ::clone(make_network, helper_stack_.data() + helper_stack_.size(),
                    CLONE_VM | CLONE_FILES | CLONE_FS, &namespace_);
  if (helper_ > 0) run_beside_this_process(helper_);
}

void PrivateNetwork::await_helper() {
  if (helper_ > 0) retry([this] { return ::waitpid(helper_, nullptr, __WALL); });
  helper_ = -1;
}

void PrivateNetwork::enter() {
  await_helper();
  if (const Fd made(namespace_); made && ::setns(made.get(), CLONE_NEWNET) == 0) return;
  // Without the helper, which also tells why it failed.
  if (!Fd(move_to_new_network())) fail(Step::network, errno);
}

}  // namespace sbx::native
