#include "core/process/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstring>

#include "core/base/escape.hpp"
#include "core/process/init.hpp"
#include "core/process/streams.hpp"
#include "core/sys/cpu_hint.hpp"

namespace sbx {
namespace {

FailedToStart exec_failure(const std::string& program, int error) {
  if (error == ENOEXEC) {
    return {cat("cannot execute ", shell_quote(program),
                ": its interpreter is not there; check its first line, or add --read for that program"),
            exit_code::not_found};
  }
  if (error == ENOENT || error == ENOTDIR)
    return {cat(shell_quote(program), ": command not found"), exit_code::not_found};
  return {cat("cannot execute ", shell_quote(program), ": ", std::strerror(error)),
          exit_code::not_executable};
}

Outcome outcome_of(int wait_status, const LimitPolicy& limits) {
  Outcome outcome =
      WIFEXITED(wait_status) ? Outcome(Exited{WEXITSTATUS(wait_status)}) : Signalled{WTERMSIG(wait_status)};
  // A shell passes its child's death on as an exit code.
  if (limits.file_size.value != 0 && exit_code_of(outcome) == exit_code::signal_base + SIGXFSZ)
    return LimitHit{"file_size"};
  return outcome;
}

// Those that somebody sent, as opposed to those about our own children, writes and socket.
bool is_meant_for_command(const signalfd_siginfo& info) {
  const bool was_sent = info.ssi_code == SI_USER || info.ssi_code == SI_QUEUE || info.ssi_code == SI_TKILL;
  if (info.ssi_signo == SIGCHLD) return false;
  return info.ssi_code == SI_KERNEL || (was_sent && static_cast<pid_t>(info.ssi_pid) != ::getpid());
}

class Supervisor final : public Sandbox {
 public:
  explicit Supervisor(std::unique_ptr<Confinement> confinement)
      : confinement_(std::move(confinement)), terminal_(open_controlling_terminal()) {}

  ~Supervisor() override {
    channel_.close();
    if (child_ > 0) retry([this] { return ::waitpid(child_, nullptr, __WALL); });
  }

  void fork_child() {
    const InheritedSignals signals;
    auto [ours, theirs] = Channel::make_pair();
    const bool has_namespace = confinement_->has_pid_namespace();
    {
      const BlockedSignals until_child_has_them_blocked;
      // An earlier attempt has cleared this, and the child must start with it set for its /proc files to be
      // ours.
      ::prctl(PR_SET_DUMPABLE, 1);
      child_ = has_namespace ? confinement_->fork_into_namespaces() : ::fork();
      if (child_ == 0) {
        ours.close();
        if (has_namespace) run_init(*confinement_, signals, theirs, terminal_.get());
        run_keeper(*confinement_, signals, theirs, terminal_.get());
      }
    }
    if (child_ < 0) {
      const int reason = errno;
      confinement_->clean_up();
      throw system_error("start a process", reason, "raise the limit on processes (ulimit -u)");
    }
    channel_ = std::move(ours);
    run_beside_this_process(child_);
    ::prctl(PR_SET_DUMPABLE, 0);
    confinement_->adopt(child_);
    channel_.send({Message::Kind::proceed});
  }

  void await_ready() override {
    const std::optional<Message> message = channel_.receive();
    if (message && message->kind == Message::Kind::ready) return;
    if (message && message->kind == Message::Kind::set_up_failed) throw_set_up_failure(*message);
    throw Error("the sandbox died while it was being set up", "run `sbx doctor`");
  }

  Completion run(RunObserver& observer) override {
    // They stay blocked: a signal that comes as the command ends must not cost the record of its end.
    BlockedSignals().keep();
    const SignalQueue signals;
    const auto started = std::chrono::steady_clock::now();
    channel_.send({Message::Kind::start, is_whole_foreground_job() ? 1 : 0});
    observer.started();

    std::array<pollfd, 2> events{{{channel_.fd(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
    while (!usage_) {
      ::poll(events.data(), events.size(), -1);
      while (const auto info = signals.next()) {
        if (is_meant_for_command(*info))
          channel_.send({Message::Kind::forward, static_cast<int>(info->ssi_signo)});
      }
      if (events[0].revents == 0) continue;
      take(channel_.receive().value_or(Message{Message::Kind::finished, SIGKILL}));
    }
    usage_->wall = std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - started);
    reclaim_terminal();
    return {{*outcome_, usage_}, left_behind_};
  }

 private:
  void take(const Message& message) {
    switch (message.kind) {
      case Message::Kind::exec_failed:
        outcome_ = exec_failure(confinement_->launch().argv[0], message.value);
        break;
      case Message::Kind::timed_out:
        outcome_ = TimedOut{confinement_->launch().limits.timeout.value};
        break;
      case Message::Kind::limit_hit:
        outcome_ = LimitHit{message.text};
        break;
      case Message::Kind::left_behind:
        left_behind_.push_back(message.text);
        break;
      case Message::Kind::stopped:
        follow_stop(message.value, message.detail != 0);
        break;
      case Message::Kind::finished:
        if (!outcome_) outcome_ = outcome_of(message.value, confinement_->launch().limits);
        usage_ = {.cpu = Duration(message.detail), .max_rss_kb = static_cast<std::uint64_t>(message.memory)};
        break;
      default:
        break;
    }
  }

  bool is_in_foreground() const { return terminal_ && ::tcgetpgrp(terminal_.get()) == ::getpgrp(); }

  // Then the command can lead a group that has the terminal, as it would have without sbx. Shells need that
  // to name their group. In a pipeline or a script, it shares the terminal with the others in the caller's.
  bool is_whole_foreground_job() const {
    return is_in_foreground() && ::getpgrp() == ::getpid() && ::tcgetpgrp(STDIN_FILENO) == ::getpid() &&
           ::isatty(STDOUT_FILENO) != 0 && ::isatty(STDERR_FILENO) != 0;
  }

  void follow_stop(int signal, bool leads_own_group) {
    // A program such as timeout(1) makes a group of its own. Started by a shell, it would have kept the
    // terminal.
    if ((signal == SIGTTIN || signal == SIGTTOU) && leads_own_group && is_in_foreground()) {
      channel_.send({Message::Kind::give_terminal});
      return;
    }
    stop_self(signal == SIGSTOP ? SIGTSTP : signal);
    if (!leads_own_group || !terminal_ || channel_.has_message()) return;
    // Without a shell above it, our group ignores Ctrl-Z, and so would the command have.
    sigset_t pending;
    ::sigpending(&pending);
    const bool was_ignored = signal == SIGTSTP && ::sigismember(&pending, SIGCONT) == 0;
    if (was_ignored || is_in_foreground()) channel_.send({Message::Kind::give_terminal});
  }

  // Stops as the command did, so that a shell sees it. Any word from init (it went on, ended or timed out)
  // arrives as a SIGCONT, which also cancels a stop that is still pending.
  void stop_self(int signal) {
    ::fcntl(channel_.fd(), F_SETOWN, ::getpid());
    ::fcntl(channel_.fd(), F_SETSIG, SIGCONT);
    ::fcntl(channel_.fd(), F_SETFL, O_ASYNC);
    const auto disposition = std::signal(signal, SIG_DFL);
    ::kill(::getpid(), signal);
    if (!channel_.has_message()) {
      sigset_t only;
      ::sigemptyset(&only);
      ::sigaddset(&only, signal);
      ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
      ::sigprocmask(SIG_BLOCK, &only, nullptr);
    }
    std::signal(signal, disposition);
    ::fcntl(channel_.fd(), F_SETFL, 0);
  }

  // A shell inside cannot hand the terminal back, since it cannot name a group outside.
  void reclaim_terminal() const {
    const pid_t foreground = terminal_ ? ::tcgetpgrp(terminal_.get()) : -1;
    if (foreground > 1 && foreground != ::getpgrp() && ::kill(-foreground, 0) != 0 && errno == ESRCH) {
      ::tcsetpgrp(terminal_.get(), ::getpgrp());
    }
  }

  std::unique_ptr<Confinement> confinement_;
  Fd terminal_;
  Channel channel_;
  pid_t child_ = -1;
  std::optional<Outcome> outcome_;
  std::optional<Usage> usage_;
  Strings left_behind_;
};

}  // namespace

std::unique_ptr<Sandbox> start_sandbox(std::unique_ptr<Confinement> confinement) {
  auto supervisor = std::make_unique<Supervisor>(std::move(confinement));
  supervisor->fork_child();
  return supervisor;
}

}  // namespace sbx
