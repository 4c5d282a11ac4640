#include "core/supervisor/supervisor.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstring>

#include "core/base/escape.hpp"
#include "core/inside/init.hpp"
#include "core/supervisor/cgroup.hpp"
#include "core/supervisor/job_control.hpp"
#include "core/sys/files.hpp"
#include "core/sys/streams.hpp"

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

class Supervisor final : public SupervisedSandbox {
 public:
  explicit Supervisor(std::unique_ptr<Launcher> launcher) : launcher_(std::move(launcher)) {}

  ~Supervisor() override {
    channel_.close();
    if (child_ > 0) await_child(child_);
  }

  void start_child() {
    const InheritedSignals signals;
    auto [ours, theirs] = ChannelToInit::make_pair();
    if (launch().needs_cgroup) cgroup_ = RunCgroup::make_if_delegated(launch().limits);
    if (cgroup_ || launcher_->wants_id_of_init()) ours.identify_senders();
    {
      std::vector<int> kept = launch().streams.extra;
      kept.insert(kept.end(), {theirs.fd(), job_.terminal()});
      const BlockedSignals until_child_has_them_blocked;
      // An earlier attempt has cleared this, and the child must start with it set for its /proc files to be
      // ours.
      ::prctl(PR_SET_DUMPABLE, 1);
      child_ = launcher_->start_child({launch().streams.standard, kept}, {signals, theirs, job_.terminal()});
    }
    channel_ = std::move(ours);
    ::prctl(PR_SET_DUMPABLE, 0);
    launcher_->child_started(child_);
    channel_.send(to_init::Proceed{cgroup_ ? cgroup_->directory() : Fd()});
  }

  void send(const to_init::Message& message) override { channel_.send(message); }

  void await_viable() override {
    if (is_viable_) return;
    if (launch().is_remote) await_helper();
    pid_t init = 0;
    viable_ = await_step<from_init::Viable>(channel_, "the sandbox", &init);
    launcher_->init_has_id(init);
    is_viable_ = true;
  }

  void await_ready() override {
    await_viable();
    if (std::exchange(is_ready_, true)) return;
    pid_t command = 0;
    listener_ = await_step<from_init::Ready>(channel_, "the sandbox", &command).seccomp_listener;
    if (cgroup_) cgroup_->admit(command);
  }

  Fd take_listener() override { return std::move(listener_); }

  Fd take_network() override { return std::move(viable_.network_namespace); }
  Fd take_mounts() override { return std::move(viable_.mount_namespace); }
  Fd take_lookups() override { return std::move(viable_.lookups); }

  const BrokerPlan* broker_plan() const override { return launch().broker ? &*launch().broker : nullptr; }

  Completion run(const Services& services) override {
    // They stay blocked: a signal that comes as the command ends must not cost the record of its end.
    BlockedSignals().keep();
    const SignalQueue signals;
    services_ = services;
    if (Service* own = launcher_->service()) services_.insert(services_.begin(), own);
    started_ = std::chrono::steady_clock::now();
    channel_.send(to_init::Start{has_own_terminal() || job_.is_whole_foreground_job()});
    for (Service* service : services_) service->started();
    while (!is_over()) take_turn(signals);
    job_.reclaim_terminal();
    if (const auto* death = std::get_if<Signalled>(&*outcome_)) {
      for (Service* service : services_) service->died_of(death->signal);
    }
    return {{*outcome_, finished_->usage}, finished_->left, finished_->git_configs, was_told_to_stop_};
  }

 private:
  const Launch& launch() const { return launcher_->launch; }

  // Giving up leaves the keeper to clean up by itself, which may take as long.
  void await_helper() {
    const std::optional<Duration> timeout = launch().set_up_timeout;
    const auto deadline = std::chrono::steady_clock::now() + timeout.value_or(Duration(0));
    const BlockedSignals held_back;
    const SignalQueue signals;
    std::array<pollfd, 2> events{{{channel_.fd(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
    while (events[0].revents == 0) {
      ::poll(events.data(), events.size(), 100);
      while (const auto info = signals.next()) {
        if (!means_stop(static_cast<int>(info->ssi_signo))) continue;
        child_ = -1;
        throw Error("interrupted while the sandbox was being set up");
      }
      if (events[0].revents != 0 || !timeout || std::chrono::steady_clock::now() < deadline) continue;
      child_ = -1;
      throw Error(cat("the backend's helper has not set the sandbox up within ", format_duration(*timeout)),
                  "check that it works by itself, or use another backend");
    }
  }

  bool has_own_terminal() const { return launch().streams.has_own_terminal; }

  bool is_over() const {
    return finished_ && (abandons_output_ || std::ranges::all_of(services_, &Service::drain));
  }

  void take_turn(const SignalQueue& signals) {
    std::vector<pollfd> waits{{finished_ ? -1 : channel_.fd(), POLLIN, 0}, {signals.fd(), POLLIN, 0}};
    std::vector<std::size_t> bounds{waits.size()};
    int timeout = -1;
    for (Service* service : services_) {
      const std::optional<Duration> longest = service->add_waits(waits);
      if (longest && (timeout < 0 || longest->count() < timeout))
        timeout = static_cast<int>(std::max(longest->count(), Duration::rep{0}));
      bounds.push_back(waits.size());
    }
    ::poll(waits.data(), waits.size(), timeout);

    for (std::size_t i = 0; i < services_.size(); ++i) {
      services_[i]->work(std::span(waits).subspan(bounds[i], bounds[i + 1] - bounds[i]));
    }
    for (Service* service : services_) {
      if (const int signal = service->next_signal()) forward(signal, true);
    }
    if (waits[0].revents == 0 && waits[1].revents == 0) return;
    while (const auto info = signals.next()) take_signal(*info);
    if (waits[0].revents == 0) return;
    take(channel_.receive().value_or(from_init::Finished{SIGKILL}));
  }

  void take_signal(const signalfd_siginfo& info) {
    const auto signal = static_cast<int>(info.ssi_signo);
    if (!is_meant_for_command(info)) return;
    if (std::ranges::any_of(services_, [signal](Service* service) { return service->take_signal(signal); }))
      return;
    forward(signal, info.ssi_code == SI_KERNEL);
  }

  void forward(int signal, bool is_for_group) {
    channel_.send(to_init::Signal{signal, is_for_group});
    was_told_to_stop_ = was_told_to_stop_ || means_stop(signal);
    // With the command gone, this can only mean to stop waiting for a reader of its output.
    abandons_output_ = finished_ && means_stop(signal);
  }

  void take(from_init::Message message) {
    std::visit(
        Overloaded{
            [&](from_init::ExecFailed& failed) { outcome_ = exec_failure(launch().argv[0], failed.error); },
            [&](from_init::TimedOut&) { outcome_ = TimedOut{launch().limits.timeout.value}; },
            [&](from_init::LimitHit& hit) { outcome_ = LimitHit{hit.limit}; },
            [&](from_init::Stopped& stop) {
              for (Service* service : services_) service->pause();
              job_.follow_stop(stop, channel_, has_own_terminal());
            },
            [&](from_init::Finished& finished) {
              if (!outcome_) outcome_ = outcome_of(finished.wait_status, launch().limits);
              finished.usage.wall =
                  std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - started_);
              finished_ = std::move(finished);
            },
            // Continued has done its work by waking us, and the others belong to the set-up.
            [](auto&) {}},
        message);
  }

  std::unique_ptr<Launcher> launcher_;
  std::unique_ptr<RunCgroup> cgroup_;
  JobControl job_;
  Fd listener_;
  from_init::Viable viable_;
  Services services_;
  std::chrono::steady_clock::time_point started_;
  bool is_viable_ = false;
  bool is_ready_ = false;
  bool abandons_output_ = false;
  bool was_told_to_stop_ = false;
  ChannelToInit channel_;
  pid_t child_ = -1;
  std::optional<Outcome> outcome_;
  std::optional<from_init::Finished> finished_;
};

}  // namespace

std::unique_ptr<SupervisedSandbox> start_sandbox(std::unique_ptr<Launcher> launcher) {
  auto supervisor = std::make_unique<Supervisor>(std::move(launcher));
  supervisor->start_child();
  return supervisor;
}

}  // namespace sbx
