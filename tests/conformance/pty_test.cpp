#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstdlib>

#include "core/base/error.hpp"
#include "tests/conformance/hosts.hpp"
#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

// A terminal of the test's own, outside the sandbox.
struct OtherTerminal {
  OtherTerminal() {
    if (!master || ::unlockpt(master.get()) != 0) throw system_error("make a pseudo-terminal", errno);
    name = ::ptsname(master.get());
    peer = Fd(::open(name.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  }

  bool was_written() const {
    char byte = 0;
    return ::read(master.get(), &byte, 1) == 1;
  }

  Fd master{::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
  std::string name;
  Fd peer;
};

// CODE has `peer(master, flags)`, which gives a descriptor or the negated error.
std::string with_peer(std::string_view code) {
  return python(
      cat("import ctypes, errno, fcntl\nlibc = ctypes.CDLL(None, use_errno=True)\n"
          "def peer(master, flags=os.O_RDWR):\n  fd = libc.ioctl(master, ",
          TIOCGPTPEER, ", flags | os.O_NOCTTY)\n  return fd if fd >= 0 else -ctypes.get_errno()\n", code));
}

std::string talk_through_a_terminal() {
  return python(
      "pairs = [os.openpty() for i in range(3)]\n"
      "for i, (master, peer) in enumerate(pairs): os.write(peer, b'%d' % i)\n"
      "print(*(os.read(master, 1).decode() for master, peer in pairs))");
}

// Its own /dev/pts, with /dev/ptmx inside that, and neither pidfd_getfd nor CAP_SYS_PTRACE.
void be_like_a_container() {
  if (::unshare(CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      ::mount("devpts", "/dev/pts", "devpts", 0, "ptmxmode=666") != 0 ||
      ::mount("/dev/pts/ptmx", "/dev/ptmx", nullptr, MS_BIND, nullptr) != 0 ||
      ::prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE) != 0) {
    throw system_error("imitate a container", errno);
  }
  fail_calls({__NR_pidfd_getfd}, EPERM);
}

PROMISE(sandboxes, "new pseudo-terminals work") {
  box.prints(talk_through_a_terminal(), "0 1 2");
  box.prints(python("import pty; pty.spawn(['sh', '-c', 'test -t 0 && echo typed >/dev/tty'])"), "typed");
  box.prints("script -qec 'test -t 1 && echo recorded' /dev/null", "recorded");
  box.allows(python("os.open(os.ttyname(os.openpty()[1]), os.O_RDWR | os.O_NOCTTY)"), exactly_unless("ptys"));
}

PROMISE(sandboxes, "tmux runs a program in a pane") {
  box.allows("tmux new -d 'test -t 0 && touch ran; tmux wait -S over' \\; wait over; test -e ran");
}

PROMISE(sandboxes, "a pseudo-terminal's peer is opened as the kernel would open it") {
  const std::string script = with_peer(
      "master = os.open('/dev/ptmx', os.O_RDWR)\n"
      "assert peer(master) == -errno.EIO, 'still locked'\n"
      "libc.unlockpt(master)\n"
      "plain, special = peer(master), peer(master, os.O_WRONLY | os.O_NONBLOCK | os.O_CLOEXEC)\n"
      "assert os.get_inheritable(plain) and os.get_blocking(plain)\n"
      "assert not os.get_inheritable(special) and not os.get_blocking(special)\n"
      "assert fcntl.fcntl(special, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY\n"
      "assert peer(99) == peer(-1) == -errno.EBADF and peer(os.pipe()[0]) == -errno.ENOTTY\n"
      "assert peer(plain) < 0\n"
      "import resource, select; resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))\n"
      "assert peer(master) == -errno.EMFILE\n"
      "os.close(plain); os.close(special)\n"
      "hang_up = select.poll(); hang_up.register(master, select.POLLHUP); hang_up.poll()");
  box.allows(script);
  CHECK(box.outside(script).ok());
}

PROMISE(sandboxes, "the user's other terminals stay out of reach") {
  const OtherTerminal other;
  box.stops(cat("printf x >", other.name), [&other](const Result& result) {
    return result.ok() && eventually([&other] { return other.was_written(); });
  });
}

PROMISE(sandboxes, "a master that is closed meanwhile yields no other terminal") {
  // Numbers pass back and forth between the command's terminals and the test's, which have 77 rows.
  Process outsider(
      {"sh", "-c",
       "exec " + python("import fcntl, struct, termios, ctypes\nprint('ready')\nwhile True:\n"
                        "  master = os.open('/dev/ptmx', os.O_RDWR)\n"
                        "  fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack('4H', 77, 1, 0, 0))\n"
                        "  ctypes.CDLL(None).unlockpt(master); os.sched_yield(); os.close(master)")},
      box.launch);
  outsider.await("ready");
  box.allows(with_peer(
      "import threading\nnull = os.open('/dev/null', os.O_RDONLY); slot = os.dup(null)\n"
      "def churn():\n  while True:\n"
      "    master = os.open('/dev/ptmx', os.O_RDWR); libc.unlockpt(master); os.dup2(master, slot)\n"
      "    os.close(master); [os.sched_yield() for i in range(own % 50)]; os.dup2(null, slot)\n"
      "own = 0; threading.Thread(target=churn, daemon=True).start()\n"
      "while own < 100:\n  fd = peer(slot)\n  if fd < 0: continue\n"
      "  size = ctypes.create_string_buffer(8); libc.ioctl(fd, " +
      cat(TIOCGWINSZ) + ", size)\n  assert 77 not in size.raw; os.close(fd); own += 1\nos._exit(0)"));
  outsider.signal(SIGKILL);
}

PROMISE(sandboxes_of_root, "pseudo-terminals work in a container, also as the workspace's owner") {
  if (box.backend.name != "landlock") return;
  box.launch.prepare = be_like_a_container;
  box.prints(talk_through_a_terminal(), "0 1 2");
  box.set_up(cat("chmod 755 ..; chown -R ", ordinary_user().uid, ':', ordinary_user().gid, " ."));
  box.prints("id -u; " + talk_through_a_terminal(), cat(ordinary_user().uid, "\n0 1 2"));
}

PROMISE(sandboxes_of_root, "a master of another devpts does not yield the terminal with its number") {
  if (box.backend.name != "landlock") return;
  const OtherTerminal foreign;
  box.launch.descriptors = {{STDIN_FILENO, foreign.master.get()}};
  box.launch.prepare = be_like_a_container;
  // The same number is taken in the container's devpts.
  const std::string script =
      cat("while os.ttyname(os.openpty()[1]) != '", foreign.name, "': pass\n",
          "fd = peer(0)\nassert fd < 0 or os.fstat(fd).st_dev != os.stat('/dev/pts').st_dev\n");
  box.allows(with_peer(script));
  CHECK(box.outside(with_peer(script + "assert fd >= 0")).ok());
}

}  // namespace
}  // namespace sbx::test
