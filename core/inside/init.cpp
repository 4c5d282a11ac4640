#include "core/inside/init.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <bitset>

#include "core/base/error.hpp"
#include "core/inside/command.hpp"
#include "core/inside/leftovers.hpp"
#include "core/inside/scratch.hpp"
#include "core/inside/watcher.hpp"
#include "core/model/outcome.hpp"
#include "core/sys/process_traits.hpp"
#include "core/sys/process_tree.hpp"
#include "core/sys/procfs.hpp"
#include "core/sys/streams.hpp"

namespace sbx {
namespace {

using Clock = std::chrono::steady_clock;
constexpr Duration grace_after_term{2000}, grace_for_stragglers{100};

int take_own_terminal() {
  const int terminal =
      (::getsid(0) != ::getpid() && ::setsid() < 0) || ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) != 0
          ? -1
          : ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (terminal < 0) throw system_error("give the command its terminal", errno);
  return terminal;
}

Fd open_network_namespace() {
  Fd network(::open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC));
  if (!network) throw system_error("open the sandbox's network namespace", errno);
  return network;
}

// Firejail is pid 1 itself, and landlock and none have no pid namespace.
bool owns_pid_namespace() { return ::getpid() == 1; }

// Init stays in the caller's process group to tell two kinds of signal apart. One that it gets too was sent
// to the group and has reached the command, while one that only the supervisor gets must be forwarded. The
// kernel signals a group's newest members first, so init has its copy before the supervisor can ask.
class CommandMonitor {
 public:
  CommandMonitor(const Launch& launch, const ChannelToSupervisor& channel, int terminal, Fd cgroup)
      : launch_(launch),
        channel_(channel),
        terminal_(terminal),
        tree_(owns_pid_namespace()),
        watcher_({launch_.limits, launch_.memory_backed_directories, launch_.disk_directories,
                  [this] { return tree_.members(); }, std::move(cgroup)}) {}

  void start_command(const InheritedSignals& signals) {
    leftovers_.emplace(launch_.watched);
    command_ = spawn_command(launch_, signals, channel_);
    if (const Duration timeout = launch_.limits.timeout.value; timeout.count() > 0)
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

  from_init::Finished finish() {
    if (status_ && WIFEXITED(*status_) && !timed_out_ && !hit_a_limit_) await_stragglers();
    const bool spares =
        launch_.spares_descendants && status_ && WIFEXITED(*status_) && !timed_out_ && !was_told_to_stop_;
    const Strings running = status_ && has_children_ && !spares ? programs_among(tree_.members()) : Strings();
    if (!spares) tree_.kill_and_reap();
    report(watcher_.look_back(status_ != 0));
    return {status_.value_or(SIGKILL),
            reaped_usage(),
            {leftovers_->written(), leftovers_->discarded(), running,
             status_ != 0 && launch_.has_private_network && has_lacked_route()}};
  }

 private:
  // Such as the reader of a process substitution, which is about to end by itself.
  void await_stragglers() {
    deadline_ = Clock::now() + grace_for_stragglers;
    for (pollfd news{signals_.fd(), POLLIN, 0}; has_children_ && Clock::now() < *deadline_; take_signals())
      ::poll(&news, 1, 10);
  }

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
      channel_.send(from_init::LimitHit{std::string(*limit)});
    return limit.has_value();
  }

  void time_out() {
    timed_out_ = true;
    channel_.send(from_init::TimedOut{});
    tree_.signal_all(SIGTERM);
    tree_.signal_all(SIGCONT);
    deadline_ = Clock::now() + grace_after_term;
  }

  // Reaps last: news of a stop leads to a SIGCONT, which would discard a stop signal that is not yet noted.
  void take_signals() {
    bool has_news = false;
    while (const auto info = signals_.next()) {
      // In a pid namespace, senders outside it have no id.
      const bool from_inside = owns_pid_namespace() && info->ssi_pid != 0;
      if (info->ssi_signo == SIGCHLD) {
        has_news = true;
      } else if (!from_inside) {
        group_signals_.set(info->ssi_signo);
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
        channel_.send(from_init::Stopped{WSTOPSIG(status), leads_own_group()});
      } else if (WIFCONTINUED(status)) {
        channel_.send(from_init::Continued{});
      } else {
        status_ = status;
      }
    }
    has_children_ = child == 0;
  }

  void take_message() {
    const std::optional<to_init::Message> message = channel_.receive();
    if (!message) {
      supervisor_lives_ = false;
    } else if (const auto* signal = std::get_if<to_init::Signal>(&*message)) {
      forward(signal->number, signal->was_for_group);
    } else if (std::holds_alternative<to_init::GiveTerminal>(*message) && !status_) {
      ::tcsetpgrp(terminal_, command_);
      ::kill(-command_, SIGCONT);
    }
  }

  bool leads_own_group() const { return ::getpgid(command_) == command_; }

  void forward(int signal, bool is_for_group) {
    take_signals();
    const bool was_for_group = group_signals_.test(signal) ||
                               (is_for_group && (launch_.streams.has_own_terminal || launch_.is_remote));
    group_signals_.reset(signal);
    was_told_to_stop_ = was_told_to_stop_ || means_stop(signal);
    if (status_) return;
    if (was_for_group && ::getpgid(command_) == ::getpgrp()) return;
    ::kill(was_for_group && leads_own_group() ? -command_ : command_, signal);
  }

  const Launch& launch_;
  const ChannelToSupervisor& channel_;
  int terminal_;
  ProcessTree tree_;
  Watcher watcher_;
  SignalQueue signals_;
  pid_t command_ = -1;
  std::optional<LeftoverWatch> leftovers_;
  std::bitset<NSIG> group_signals_;
  std::optional<Clock::time_point> deadline_;
  std::optional<int> status_;
  bool has_children_ = true;
  bool timed_out_ = false;
  bool hit_a_limit_ = false;
  bool was_told_to_stop_ = false;
  bool supervisor_lives_ = true;
};

}  // namespace

void Init::run(const Steps& steps) noexcept try {
  // `pkill sbx` must not reach init, which would take it for a signal to the whole group.
  set_process_title("sandbox-init");
  if (!owns_pid_namespace()) become_subreaper();
  supervisor_.send(steps(*this));
  ::_exit(0);
} catch (const std::exception& failure) {
  fail_set_up(supervisor_, failure);
}

void Init::await_supervisor() {
  cgroup_ = await<to_init::Proceed>().cgroup;
  // Its memory holds the caller's whole environment. Until now, the supervisor needed its /proc files.
  ::prctl(PR_SET_DUMPABLE, 0);
}

from_init::Finished Init::run_command(const Launch& launch, Fd lookups) {
  if (launch.streams.has_own_terminal) terminal_ = take_own_terminal();
  // An init that has been stopped would not see the channel close.
  if (owns_pid_namespace()) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  supervisor_.send(from_init::Viable{
      launch.shares_network_with_gateway ? open_network_namespace() : Fd(), std::move(lookups),
      Fd(launch.has_own_mounts ? ::open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC) : -1)});
  CommandMonitor monitor(launch, supervisor_, terminal_, std::move(cgroup_));
  monitor.start_command(signals_);
  close_standard_streams();
  monitor.supervise();
  return monitor.finish();
}

}  // namespace sbx
