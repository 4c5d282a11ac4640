#include "core/supervisor/job_control.hpp"

#include <fcntl.h>

#include <csignal>

#include "core/sys/streams.hpp"

namespace sbx {
namespace {

// Any word from init (the command went on, ended or timed out) arrives as a SIGCONT, which also cancels a
// stop that is still pending. False if the kernel ignored the stop, as it does in a group with no shell above
// it.
bool stop_self(int signal, const ChannelToInit& init) {
  ::fcntl(init.fd(), F_SETOWN, ::getpid());
  ::fcntl(init.fd(), F_SETSIG, SIGCONT);
  ::fcntl(init.fd(), F_SETFL, O_ASYNC);
  const auto disposition = std::signal(signal, SIG_DFL);
  ::kill(::getpid(), signal);
  sigset_t signals;
  if (!init.has_message()) {
    ::sigemptyset(&signals);
    ::sigaddset(&signals, signal);
    ::sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  }
  std::signal(signal, disposition);
  ::fcntl(init.fd(), F_SETFL, 0);
  ::sigpending(&signals);
  return ::sigismember(&signals, SIGCONT) == 1;
}

void discard_pending(int signal) {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, signal);
  const timespec no_wait{};
  ::sigtimedwait(&signals, nullptr, &no_wait);
}

}  // namespace

JobControl::JobControl() : terminal_(open_controlling_terminal()) {}

bool JobControl::is_in_foreground() const { return terminal_ && ::tcgetpgrp(terminal()) == ::getpgrp(); }

bool JobControl::is_whole_foreground_job() const {
  return is_in_foreground() && ::getpgrp() == ::getpid() && ::tcgetpgrp(STDIN_FILENO) == ::getpid() &&
         ::isatty(STDOUT_FILENO) != 0 && ::isatty(STDERR_FILENO) != 0;
}

void JobControl::follow_stop(const from_init::Stopped& stop, const ChannelToInit& init,
                             bool has_own_terminal) const {
  const auto [signal, leads_own_group] = stop;
  // A program such as timeout(1) makes a group of its own. Started by a shell, it would have kept the
  // terminal.
  if ((signal == SIGTTIN || signal == SIGTTOU) && leads_own_group && is_in_foreground()) {
    return init.send(to_init::GiveTerminal{});
  }
  const bool has_stopped = stop_self(signal == SIGSTOP ? SIGTSTP : signal, init);
  if (!leads_own_group || !terminal_ || init.has_message()) return;
  // Where Ctrl-Z does nothing to us, it would have done nothing to the command.
  const bool was_ignored = !has_stopped && signal == SIGTSTP;
  if (!was_ignored && !(has_stopped && (has_own_terminal || is_in_foreground()))) return;
  // That continues the command. Forwarded as well, our own SIGCONT could overtake the next Ctrl-Z and undo
  // it.
  discard_pending(SIGCONT);
  init.send(to_init::GiveTerminal{});
}

void JobControl::reclaim_terminal() const {
  const pid_t foreground = terminal_ ? ::tcgetpgrp(terminal()) : -1;
  if (foreground > 1 && foreground != ::getpgrp() && ::kill(-foreground, 0) != 0 && errno == ESRCH) {
    ::tcsetpgrp(terminal(), ::getpgrp());
  }
}

}  // namespace sbx
