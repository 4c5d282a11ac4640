#include "core/supervisor/supervisor.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstring>

#include "core/base/escape.hpp"
#include "core/inside/init.hpp"
#include "core/inside/watcher.hpp"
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

class Supervisor final : public Sandbox {
 public:
  explicit Supervisor(std::unique_ptr<Confinement> confinement) : confinement_(std::move(confinement)) {}

  ~Supervisor() override {
    channel_.close();
    if (child_ > 0) retry([this] { return ::waitpid(child_, nullptr, __WALL); });
  }

  void fork_child() {
    const InheritedSignals signals;
    auto [ours, theirs] = Channel::make_pair();
    const Launch& launch = confinement_->launch();
    if (launch.takes_cgroup && limits_whole_tree(launch.limits))
      cgroup_ = RunCgroup::make_if_delegated(launch.limits);
    if (cgroup_) ours.identify_senders();
    const bool has_namespace = confinement_->has_pid_namespace();
    {
      const BlockedSignals until_child_has_them_blocked;
      // An earlier attempt has cleared this, and the child must start with it set for its /proc files to be
      // ours.
      ::prctl(PR_SET_DUMPABLE, 1);
      child_ = has_namespace ? confinement_->fork_into_namespaces() : ::fork();
      if (child_ == 0) {
        ours.close();
        adopt_streams(confinement_->launch().streams);
        if (has_namespace) run_init(*confinement_, signals, theirs, job_.terminal());
        run_keeper(*confinement_, signals, theirs, job_.terminal());
      }
    }
    if (child_ < 0) {
      const int reason = errno;
      confinement_->clean_up();
      throw system_error("start a process", reason, "raise the limit on processes (ulimit -u)");
    }
    channel_ = std::move(ours);
    ::prctl(PR_SET_DUMPABLE, 0);
    confinement_->adopt(child_);
    channel_.send({.kind = Message::Kind::proceed, .descriptor = cgroup_ ? cgroup_->directory() : Fd()});
  }

  void await_viable() override {
    if (is_viable_) return;
    if (confinement_->launch().is_remote) await_helper();
    if (confinement_->launch().lends_network) network_ = expect(Message::Kind::network).descriptor;
    expect(Message::Kind::viable);
    is_viable_ = true;
  }

  void await_ready() override {
    await_viable();
    if (std::exchange(is_ready_, true)) return;
    Message ready = expect(Message::Kind::ready);
    exec_listener_ = std::move(ready.descriptor);
    if (cgroup_) cgroup_->admit(ready.sender);
  }

  Fd take_exec_listener() override { return std::move(exec_listener_); }

  Fd take_network() override { return std::move(network_); }

  Completion run(const Services& services) override {
    // They stay blocked: a signal that comes as the command ends must not cost the record of its end.
    BlockedSignals().keep();
    const SignalQueue signals;
    services_ = services;
    if (Service* own = confinement_->service()) services_.insert(services_.begin(), own);
    started_ = std::chrono::steady_clock::now();
    channel_.send({Message::Kind::start, has_own_terminal() || job_.is_whole_foreground_job() ? 1 : 0});
    for (Service* service : services_) service->started();
    while (!is_over()) take_turn(signals);
    job_.reclaim_terminal();
    if (const auto* death = std::get_if<Signalled>(&*outcome_)) {
      for (Service* service : services_) service->died_of(death->signal);
    }
    return {{*outcome_, usage_}, left_behind_, git_configs_, was_told_to_stop_};
  }

 private:
  Message expect(Message::Kind step) const {
    std::optional<Message> message = channel_.receive();
    if (message && message->kind == Message::Kind::set_up_failed) throw_set_up_failure(*message);
    if (!message || message->kind != step)
      throw Error("the sandbox died while it was being set up", "run `sbx doctor`");
    return std::move(*message);
  }

  // Giving up leaves the keeper to clean up by itself, which may take as long.
  void await_helper() {
    const std::optional<Duration> patience = confinement_->launch().patience;
    const auto deadline = std::chrono::steady_clock::now() + patience.value_or(Duration(0));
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
      if (events[0].revents != 0 || !patience || std::chrono::steady_clock::now() < deadline) continue;
      child_ = -1;
      throw Error(cat("the backend's helper has not set the sandbox up within ", format_duration(*patience)),
                  "check that it works by itself, or use another backend");
    }
  }

  bool has_own_terminal() const { return confinement_->launch().streams.has_own_terminal; }

  bool is_over() const {
    return usage_ && (is_impatient_ || std::ranges::all_of(services_, &Service::wind_up));
  }

  void take_turn(const SignalQueue& signals) {
    std::vector<pollfd> waits{{usage_ ? -1 : channel_.fd(), POLLIN, 0}, {signals.fd(), POLLIN, 0}};
    std::vector<std::size_t> bounds{waits.size()};
    int timeout = -1;
    for (Service* service : services_) {
      const std::optional<Duration> patience = service->add_waits(waits);
      if (patience && (timeout < 0 || patience->count() < timeout))
        timeout = static_cast<int>(std::max(patience->count(), Duration::rep{0}));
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
    take(channel_.receive().value_or(Message{Message::Kind::finished, SIGKILL}));
  }

  void take_signal(const signalfd_siginfo& info) {
    const auto signal = static_cast<int>(info.ssi_signo);
    if (!is_meant_for_command(info)) return;
    if (std::ranges::any_of(services_, [signal](Service* service) { return service->take_signal(signal); }))
      return;
    forward(signal, info.ssi_code == SI_KERNEL);
  }

  void forward(int signal, bool is_for_group) {
    channel_.send({Message::Kind::forward, signal, is_for_group ? 1 : 0});
    was_told_to_stop_ = was_told_to_stop_ || means_stop(signal);
    // With the command gone, this can only mean to stop waiting for a reader of its output.
    is_impatient_ = usage_ && means_stop(signal);
  }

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
      case Message::Kind::git_config:
        git_configs_.push_back(message.descriptor ? read_all(message.descriptor.get(), 16 << 20)
                                                  : std::nullopt);
        break;
      case Message::Kind::stopped:
        for (Service* service : services_) service->pause();
        job_.follow_stop(message, channel_, has_own_terminal());
        break;
      case Message::Kind::finished:
        if (!outcome_) outcome_ = outcome_of(message.value, confinement_->launch().limits);
        usage_ = {.wall = std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - started_),
                  .cpu = Duration(message.detail),
                  .max_rss_kb = static_cast<std::uint64_t>(message.memory)};
        break;
      default:
        break;
    }
  }

  std::unique_ptr<Confinement> confinement_;
  std::unique_ptr<RunCgroup> cgroup_;
  JobControl job_;
  Fd exec_listener_, network_;
  Services services_;
  std::chrono::steady_clock::time_point started_;
  bool is_viable_ = false;
  bool is_ready_ = false;
  bool is_impatient_ = false;
  bool was_told_to_stop_ = false;
  Channel channel_;
  pid_t child_ = -1;
  std::optional<Outcome> outcome_;
  std::optional<Usage> usage_;
  Strings left_behind_;
  std::vector<std::optional<std::string>> git_configs_;
};

}  // namespace

std::unique_ptr<Sandbox> start_sandbox(std::unique_ptr<Confinement> confinement) {
  auto supervisor = std::make_unique<Supervisor>(std::move(confinement));
  supervisor->fork_child();
  return supervisor;
}

}  // namespace sbx
