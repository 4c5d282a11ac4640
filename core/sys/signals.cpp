#include "core/sys/signals.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace sbx {
namespace {

sigset_t all_signals() {
  sigset_t all;
  ::sigfillset(&all);
  return all;
}

}  // namespace

InheritedSignals::InheritedSignals() {
  // Read once: an earlier attempt with another backend has changed both.
  static const bool ignored_children = std::signal(SIGCHLD, SIG_DFL) == SIG_IGN;
  static const sigset_t first_mask = [] {
    sigset_t mask;
    ::sigprocmask(SIG_BLOCK, nullptr, &mask);
    return mask;
  }();
  ignores_children_ = ignored_children;
  mask_ = first_mask;
}

void InheritedSignals::restore() const {
  if (ignores_children_) std::signal(SIGCHLD, SIG_IGN);
  ::sigprocmask(SIG_SETMASK, &mask_, nullptr);
}

BlockedSignals::BlockedSignals() {
  const sigset_t all = all_signals();
  ::sigprocmask(SIG_BLOCK, &all, &before_);
}

BlockedSignals::~BlockedSignals() {
  if (restores_) ::sigprocmask(SIG_SETMASK, &before_, nullptr);
}

SignalQueue::SignalQueue() {
  const sigset_t all = all_signals();
  queue_ = Fd(::signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!queue_) throw system_error("watch for signals", errno);
}

std::optional<signalfd_siginfo> SignalQueue::next() const {
  signalfd_siginfo info{};
  return ::read(fd(), &info, sizeof info) == sizeof info ? std::optional(info) : std::nullopt;
}

// glibc has sigabbrev_np(3) only since 2.32. These numbers are those of x86 and Arm.
std::string_view signal_name(int signal) {
  static_assert(SIGBUS == 7 && SIGCHLD == 17 && SIGSYS == 31);
  static const std::vector<std::string_view> names = split(
      " HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP "
      "TTIN "
      "TTOU URG XCPU XFSZ VTALRM PROF WINCH POLL PWR SYS",
      ' ');
  return signal > 0 && signal < std::ssize(names) ? names[signal] : "";
}

void unblock_signals() {
  for (const SignalQueue pending; pending.next();) continue;
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

void die_of(int signal) {
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, signal);
  ::kill(::getpid(), signal);
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
}

}  // namespace sbx
