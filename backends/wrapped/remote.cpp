#include "backends/wrapped/remote.hpp"

#include <poll.h>
#include <sys/wait.h>

#include "backends/common/launch.hpp"
#include "backends/wrapped/inner_init.hpp"
#include "core/sys/process_tree.hpp"
#include "core/sys/spawn.hpp"

namespace sbx {
namespace {

constexpr Duration shortest_set_up{10'000}, longest_set_up{120'000};

void pass_messages(const Channel& supervisor, const Channel& init) {
  const SignalQueue signals;
  std::bitset<NSIG> witnessed;
  std::array<pollfd, 2> events{{{init.fd(), POLLIN, 0}, {supervisor.fd(), POLLIN, 0}}};
  for (;;) {
    ::poll(events.data(), events.size(), -1);
    const bool is_from_init = events[0].revents != 0;
    if (!is_from_init && events[1].revents == 0) continue;
    // Before a stop is passed on: the SIGCONT that follows would discard the signal that caused it.
    while (const auto info = signals.next()) witnessed.set(info->ssi_signo);
    std::optional<Message> message = (is_from_init ? init : supervisor).receive();
    if (!message) return;
    if (message->kind == Message::Kind::start) message->value = 1;
    if (message->kind == Message::Kind::forward && !is_from_init) {
      message->detail = message->detail != 0 || witnessed.test(message->value) ? 1 : 0;
      witnessed.reset(message->value);
    }
    (is_from_init ? supervisor : init).send(*message);
  }
}

// Reaps CHILD if it has ended.
std::optional<int> status_if_ended(pid_t child) {
  int status = 0;
  return ::waitpid(child, &status, WNOHANG) == child ? std::optional(status) : std::nullopt;
}

// False if the time ran out before any child had news.
bool await_news(const timespec* patience) {
  sigset_t news;
  ::sigemptyset(&news);
  ::sigaddset(&news, SIGCHLD);
  return ::sigtimedwait(&news, nullptr, patience) >= 0 || errno != EAGAIN;
}

}  // namespace

RemoteConfinement::RemoteConfinement(SandboxSpec spec, Strings helpers_variables)
    : spec_(std::move(spec)), output_(std::move(helpers_variables)) {
  if (spec_.streams.to_close.empty() && StreamRelay::can_lend_terminal())
    spec_.streams = relay_.emplace([](int, std::string_view bytes) { return bytes; }).streams();
}

void RemoteConfinement::hand_over_view(const MountedView& view) {
  handover_.launch = view.launch;
  handover_.rules = view.rules;
  handover_.launch.is_remote = true;
  const Duration timeout = spec_.limits.timeout.value;
  if (!spec_.image.may_pull) handover_.launch.patience = longest_set_up;
  if (timeout.count() > 0)
    handover_.launch.patience =
        std::clamp(timeout, shortest_set_up, handover_.launch.patience.value_or(Duration::max()));
  // Nobody else is in the group or the session.
  handover_.launch.own_session = handover_.rules.shut.signals_to_own_group = false;
  handover_.expected = expectations_of(spec_);
}

void RemoteConfinement::exec_helper(const InheritedSignals& signals, const Channel& channel,
                                    int /*terminal*/) {
  set_process_title("sandbox-relay");
  std::array<pollfd, 3> events{
      {{meeting_place(), POLLIN, 0}, {helpers_end_.first.fd(), POLLIN, 0}, {channel.fd(), POLLRDHUP, 0}}};
  retry([&] { return ::poll(events.data(), events.size(), -1); });
  if (events[0].revents == 0) ::_exit(exit_code::cannot_start);
  const Channel init = admit_init();
  if (!init.receive()) ::_exit(exit_code::cannot_start);
  if (spec_.run_as) hand_pipes_to(*spec_.run_as);
  handover_.signals = signals;
  hand_over(init, handover_);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::close(stream);
  pass_messages(channel, init);
  ::_exit(0);
}

int RemoteConfinement::outlast(pid_t child) {
  const pid_t helper = start_helper();
  if (helper < 0) helpers_status_ = -1;
  std::optional<int> status;
  while (!(status = status_if_ended(child))) {
    if (!helpers_status_) helpers_status_ = status_if_ended(helper);
    if (helpers_status_) helpers_end_.second.send({Message::Kind::finished});
    await_news(nullptr);
  }
  close_meeting_place();
  const timespec patience{.tv_sec = patience_with_helper().count()};
  while (!helpers_status_ && !(helpers_status_ = status_if_ended(helper))) {
    if (!await_news(&patience)) ::kill(helper, SIGKILL);
  }
  if (owns_descendants()) ProcessTree(false).kill_and_reap();
  return *status;
}

void add_gaps_of_remote(GapList& gaps, const SandboxSpec& spec) {
  gaps.add("terminal");
  if (std::ranges::any_of(spec.files.pinned, &PathRule::is_directory)) gaps.add("pinned-rename");
  add_gaps_of_helper(gaps, spec);
}

}  // namespace sbx
