#include "core/inside/init.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <bitset>

#include "core/base/error.hpp"
#include "core/inside/command.hpp"
#include "core/inside/scratch.hpp"
#include "core/inside/watcher.hpp"
#include "core/model/outcome.hpp"
#include "core/sys/process_tree.hpp"
#include "core/sys/procfs.hpp"
#include "core/sys/spawn.hpp"

namespace sbx {
namespace {

using Clock = std::chrono::steady_clock;
constexpr Duration grace_after_term{2000};

void close_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::close(stream);
}

int take_own_terminal() {
  const int terminal =
      (::getsid(0) != ::getpid() && ::setsid() < 0) || ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) != 0
          ? -1
          : ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (terminal < 0) throw system_error("give the command its terminal", errno);
  return terminal;
}

void lend_network(const Channel& channel) {
  Fd network(::open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC));
  if (!network) throw system_error("open the sandbox's network namespace", errno);
  channel.send({.kind = Message::Kind::network, .descriptor = std::move(network)});
}

void become_subreaper() {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) throw system_error("adopt orphaned processes", errno);
}

// Init stays in the caller's process group as a witness: a signal that it gets too was sent to the group
// and has reached the command, while one that only the supervisor gets must be forwarded. The kernel
// signals a group's newest members first, so init has its copy before the supervisor can ask.
class Init {
 public:
  Init(Confinement& confinement, const Channel& channel, int terminal, Fd cgroup)
      : confinement_(confinement),
        channel_(channel),
        terminal_(terminal),
        tree_(confinement.has_pid_namespace()),
        watcher_({launch().limits, launch().memory_backed_directories, launch().disk_directories,
                  [this] { return tree_.members(); }, std::move(cgroup)}) {}

  void start_command(const InheritedSignals& signals) {
    leftovers_.emplace(launch().watched);
    command_ = spawn_command(confinement_, signals, channel_);
    if (const Duration timeout = launch().limits.timeout.value; timeout.count() > 0)
      deadline_ = Clock::now() + timeout;
  }

  void supervise() {
    std::array<pollfd, 2> events{{{channel_.fd(), POLLIN, 0}, {signals_.fd(), POLLIN, 0}}};
    // After a timeout the whole tree has its grace, not only the command.
    while (supervisor_lives_ && (!status_ || (timed_out_ && has_children_))) {
      if (deadline_ && Clock::now() >= *deadline_) {
        if (timed_out_) return;
        time_out();
      }
      if (report(watcher_.look())) return;
      ::poll(events.data(), events.size(), milliseconds_left());
      take_signals();
      if (events[0].revents != 0) take_message();
    }
  }

  void finish() {
    tree_.kill_and_reap();
    report(watcher_.look_back(status_ != 0));
    confinement_.after_command(channel_);
    for (const std::string& path : leftovers_->written())
      channel_.send({.kind = Message::Kind::left_behind, .text = path});
    const Usage usage = reaped_usage();
    channel_.send({Message::Kind::finished, status_.value_or(SIGKILL), usage.cpu.count(),
                   static_cast<std::int64_t>(usage.max_rss_kb)});
  }

 private:
  const Launch& launch() const { return confinement_.launch(); }

  int milliseconds_left() const {
    const Clock::time_point next =
        std::min(deadline_.value_or(Clock::time_point::max()), watcher_.next_look());
    if (next == Clock::time_point::max()) return -1;
    const auto left = std::chrono::ceil<Duration>(next - Clock::now()).count();
    return static_cast<int>(std::clamp<std::int64_t>(left, 0, 60'000));
  }

  // Only the first reason to end the run is its outcome.
  bool report(const Watcher::Limit& limit) {
    if (limit && !timed_out_ && !std::exchange(hit_a_limit_, true))
      channel_.send({.kind = Message::Kind::limit_hit, .text = std::string(*limit)});
    return limit.has_value();
  }

  void time_out() {
    timed_out_ = true;
    channel_.send({Message::Kind::timed_out});
    tree_.signal_all(SIGTERM);
    tree_.signal_all(SIGCONT);
    deadline_ = Clock::now() + grace_after_term;
  }

  // Reaps last: news of a stop leads to a SIGCONT, which would discard a stop signal not yet witnessed.
  void take_signals() {
    bool has_news = false;
    while (const auto info = signals_.next()) {
      // In a pid namespace, senders outside it have no id.
      const bool from_inside = confinement_.has_pid_namespace() && info->ssi_pid != 0;
      if (info->ssi_signo == SIGCHLD) {
        has_news = true;
      } else if (!from_inside) {
        witnessed_.set(info->ssi_signo);
      }
    }
    if (has_news) reap();
  }

  void reap() {
    int status = 0;
    pid_t child = 0;
    while ((child = ::waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0) {
      if (child != command_) continue;
      if (WIFSTOPPED(status)) {
        channel_.send({Message::Kind::stopped, WSTOPSIG(status), leads_own_group() ? 1 : 0});
      } else if (WIFCONTINUED(status)) {
        channel_.send({Message::Kind::continued});
      } else {
        status_ = status;
      }
    }
    has_children_ = child == 0;
  }

  void take_message() {
    const std::optional<Message> message = channel_.receive();
    if (!message) {
      supervisor_lives_ = false;
    } else if (message->kind == Message::Kind::forward) {
      forward(message->value, message->detail != 0);
    } else if (message->kind == Message::Kind::give_terminal && !status_) {
      ::tcsetpgrp(terminal_, command_);
      ::kill(-command_, SIGCONT);
    }
  }

  bool leads_own_group() const { return ::getpgid(command_) == command_; }

  void forward(int signal, bool is_for_group) {
    take_signals();
    const bool was_for_group = witnessed_.test(signal) ||
                               (is_for_group && (launch().streams.has_own_terminal || launch().is_remote));
    witnessed_.reset(signal);
    if (status_) return;
    if (was_for_group && ::getpgid(command_) == ::getpgrp()) return;
    ::kill(was_for_group && leads_own_group() ? -command_ : command_, signal);
  }

  Confinement& confinement_;
  const Channel& channel_;
  int terminal_;
  ProcessTree tree_;
  Watcher watcher_;
  SignalQueue signals_;
  pid_t command_ = -1;
  std::optional<Leftovers> leftovers_;
  std::bitset<NSIG> witnessed_;
  std::optional<Clock::time_point> deadline_;
  std::optional<int> status_;
  bool has_children_ = true;
  bool timed_out_ = false;
  bool hit_a_limit_ = false;
  bool supervisor_lives_ = true;
};

[[noreturn]] void start_init(Confinement& confinement, const InheritedSignals& signals,
                             const Channel& channel, int terminal) noexcept try {
  confinement.exec_helper(signals, channel, terminal);
  run_init(confinement, signals, channel, terminal);
} catch (const std::exception& failure) {
  fail_set_up(channel, failure);
}

}  // namespace

void run_init(Confinement& confinement, const InheritedSignals& signals, const Channel& channel,
              int terminal) noexcept try {
  // `pkill sbx` must not reach init, which would take it for a signal to the whole group.
  set_process_title("sandbox-init");
  if (!confinement.has_pid_namespace()) become_subreaper();
  if (confinement.launch().streams.has_own_terminal) terminal = take_own_terminal();
  Fd cgroup;
  confinement.set_up([&] {
    std::optional<Message> proceed = channel.receive();
    if (!proceed) ::_exit(exit_code::cannot_start);
    cgroup = std::move(proceed->descriptor);
    // Its memory holds the caller's whole environment. Until now, the supervisor needed its /proc files.
    ::prctl(PR_SET_DUMPABLE, 0);
  });
  // An init that has been stopped would not see the channel close.
  if (confinement.has_pid_namespace()) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (confinement.launch().lends_network) lend_network(channel);
  channel.send({Message::Kind::viable});

  Init init(confinement, channel, terminal, std::move(cgroup));
  init.start_command(signals);
  close_streams();
  init.supervise();
  init.finish();
  ::_exit(0);
} catch (const std::exception& failure) {
  fail_set_up(channel, failure);
}

int Confinement::outlast(pid_t child) {
  int status = 0;
  retry([&] { return ::waitpid(child, &status, 0); });
  if (owns_descendants()) ProcessTree(false).kill_and_reap();
  return status;
}

void run_keeper(Confinement& confinement, const InheritedSignals& signals, const Channel& channel,
                int terminal) noexcept try {
  set_process_title("sandbox-keeper");
  ::prctl(PR_SET_DUMPABLE, 0);
  if (confinement.owns_descendants()) become_subreaper();
  const pid_t init = ::fork();
  if (init < 0) throw system_error("start a process", errno, "raise the limit on processes (ulimit -u)");
  if (init == 0) start_init(confinement, signals, channel, terminal);
  ::setsid();
  close_streams();
  const int status = confinement.outlast(init);
  // The supervisor heeds this only while it waits for the sandbox to be ready.
  if (status != 0) confinement.explain_failure(status);
  confinement.clean_up();
  ::_exit(0);
} catch (const std::exception& failure) {
  confinement.clean_up();
  fail_set_up(channel, failure);
}

}  // namespace sbx
