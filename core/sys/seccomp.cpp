#include "core/sys/seccomp.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <seccomp_programs.hpp>

#include "core/base/error.hpp"

namespace sbx {
namespace {

// Since Linux 5.19: a signal no longer interrupts an exec that the listener has taken up.
constexpr unsigned long wait_killable = 1U << 5;

std::size_t number_of(const FilterOptions& shut) {
  std::size_t number = 0;
  for (std::size_t bit = 0; bit < std::size(filter_switches); ++bit)
    number |= shut.*filter_switches[bit] ? 1U << bit : 0;
  return number;
}

int load_filter(std::size_t number, unsigned long flags) {
  const unsigned start = seccomp_program_starts[number];
  const sock_fprog program{static_cast<unsigned short>(seccomp_program_starts[number + 1] - start),
                           const_cast<sock_filter*>(seccomp_instructions + start)};
  // Older kernels otherwise turn on a Spectre mitigation that slows all the command's code, and guards only
  // the command against itself.
  return static_cast<int>(
      ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program));
}

// Only trying tells. The child has no exit signal, so that an ignored SIGCHLD does not take its status.
bool child_gets_listener() {
  const auto child = static_cast<pid_t>(::syscall(SYS_clone, 0, nullptr, nullptr, nullptr, nullptr));
  if (child == 0) {
    ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    ::_exit(load_filter(number_of({}), SECCOMP_FILTER_FLAG_NEW_LISTENER) >= 0 ? 0 : 1);
  }
  int status = -1;
  return child > 0 && retry([&] { return ::waitpid(child, &status, __WALL); }) == child && status == 0;
}

Fd install(std::size_t number, bool listens) {
  const unsigned long listen = SECCOMP_FILTER_FLAG_NEW_LISTENER;
  int result = load_filter(number, listens ? listen | wait_killable : 0);
  if (result < 0 && errno == EINVAL && listens) result = load_filter(number, listen);
  if (result < 0) throw system_error("install the seccomp filter", errno, "run `sbx doctor`");
  return listens ? Fd(result) : Fd();
}

}  // namespace

bool can_trace_execs() {
  static const bool answer = ::prctl(PR_GET_SECCOMP) == 0 || child_gets_listener();
  return answer;
}

Fd install_filter(FilterOptions shut) {
  shut.unseen_execs = can_trace_execs() && !shut.watches_files;
  return install(number_of(shut), shut.unseen_execs);
}

Fd install_file_watch(const FilterOptions& shut) {
  if (!shut.watches_files || !can_trace_execs()) return {};
  return install((std::size_t{1} << std::size(filter_switches)) + (shut.shared_namespaces ? 1 : 0), true);
}

}  // namespace sbx
