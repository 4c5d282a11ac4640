#include "tests/bench/minimal_listener.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <future>

#include "core/base/error.hpp"
#include "core/base/units.hpp"
#include "core/sys/fd.hpp"

namespace sbx::bench {
namespace {

// For this thread, and what it starts.
int trap_execs() {
  sock_filter program[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, __NR_execve, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{std::size(program), program};
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return static_cast<int>(
      ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter));
}

// The path, the arguments, the directory, whether the file is there, and the parent.
void read_facts(const seccomp_notif& exec) {
  static char buffer[1024], name[2048];
  const auto pid = static_cast<pid_t>(exec.pid);
  const auto read_at = [pid](std::uint64_t address) {
    const iovec ours{buffer, sizeof buffer},
        theirs{reinterpret_cast<void*>(address), sizeof buffer};  // NOLINT(performance-no-int-to-ptr)
    ::process_vm_readv(pid, &ours, 1, &theirs, 1, 0);
  };
  read_at(exec.data.args[1]);
  read_at(exec.data.args[0]);
  std::snprintf(name, sizeof name, "/proc/%d/root/%.1000s", pid, buffer);
  std::ignore = ::access(name, X_OK);
  std::snprintf(name, sizeof name, "/proc/%d/cwd", pid);
  std::ignore = ::readlink(name, buffer, sizeof buffer);
  std::snprintf(name, sizeof name, "/proc/%d/stat", pid);
  std::ignore = ::read(Fd(::open(name, O_RDONLY | O_CLOEXEC)).get(), buffer, sizeof buffer);
}

}  // namespace

double time_under_minimal_listener(const Workbench& bench, const Strings& argv) {
  std::promise<int> made;
  std::future<double> time = std::async(std::launch::async, [&] {
    made.set_value(trap_execs());
    return bench.time(argv);
  });
  const Fd listener(made.get_future().get());
  if (!listener) throw Error("cannot listen to system calls");
  // Caller and listener take turns on one CPU, as under sbx.
  ::ioctl(listener.get(), _IOW('!', 4, std::uint64_t), 1);
  for (pollfd wait{listener.get(), POLLIN, 0}; time.wait_for(Duration(0)) != std::future_status::ready;) {
    seccomp_notif exec{};
    if (::poll(&wait, 1, 10) <= 0 || (wait.revents & POLLIN) == 0 ||
        ::ioctl(wait.fd, SECCOMP_IOCTL_NOTIF_RECV, &exec) != 0)
      continue;
    read_facts(exec);
    seccomp_notif_resp answer{.id = exec.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ::ioctl(wait.fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
  return time.get();
}

}  // namespace sbx::bench
