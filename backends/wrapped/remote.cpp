#include "backends/wrapped/remote.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "backends/common/launch.hpp"
#include "backends/wrapped/inner_init.hpp"
#include "core/sys/process_traits.hpp"
#include "core/sys/process_tree.hpp"
#include "core/sys/streams.hpp"

namespace sbx {
namespace {

constexpr Duration shortest_set_up{10'000}, longest_set_up{120'000};

void pass_messages(const ChannelToSupervisor& supervisor, const ChannelToInit& init) {
  const SignalQueue signals;
  std::bitset<NSIG> group_signals;
  std::array<pollfd, 2> events{{{init.fd(), POLLIN, 0}, {supervisor.fd(), POLLIN, 0}}};
  for (;;) {
    ::poll(events.data(), events.size(), -1);
    // Before a stop is passed on: the SIGCONT that follows would discard the signal that caused it.
    while (const auto info = signals.next()) group_signals.set(info->ssi_signo);
    if (events[0].revents != 0) {
      const std::optional<from_init::Message> message = init.receive();
      if (!message) return;
      supervisor.send(*message);
    } else if (events[1].revents != 0) {
      std::optional<to_init::Message> message = supervisor.receive();
      if (!message) return;
      if (auto* start = std::get_if<to_init::Start>(&*message)) start->takes_terminal = true;
      if (auto* signal = std::get_if<to_init::Signal>(&*message)) {
        signal->was_for_group = signal->was_for_group || group_signals.test(signal->number);
        group_signals.reset(signal->number);
      }
      init.send(*message);
    }
  }
}

// Reaps CHILD if it has ended.
std::optional<int> status_if_ended(pid_t child) {
  int status = 0;
  return ::waitpid(child, &status, WNOHANG) == child ? std::optional(status) : std::nullopt;
}

// False if the time ran out before any child had news.
bool await_news(const timespec* timeout) {
  sigset_t news;
  ::sigemptyset(&news);
  ::sigaddset(&news, SIGCHLD);
  return ::sigtimedwait(&news, nullptr, timeout) >= 0 || errno != EAGAIN;
}

}  // namespace

RemoteLauncher::RemoteLauncher(SandboxSpec spec, Strings helpers_variables)
    : spec_(std::move(spec)), output_(std::move(helpers_variables)), helpers_end_(::eventfd(0, EFD_CLOEXEC)) {
  if (!helpers_end_) throw system_error("make an eventfd", errno);
  if (spec_.streams == Streams() && StreamRelay::can_lend_terminal())
    spec_.streams = relay_.emplace([](int, std::string_view bytes) { return bytes; }).streams();
}

std::vector<int> RemoteLauncher::descriptors() const {
  std::vector<int> all = helper_descriptors();
  all.insert(all.end(), {output_.fd(), helpers_end_.get()});
  return all;
}

void RemoteLauncher::launch_from(const MountedView& view) {
  launch = view.launch;
  launch.is_remote = true;
  if (!spec_.image.may_pull) launch.set_up_timeout = longest_set_up;
  if (const Duration timeout = spec_.limits.timeout.value; timeout.count() > 0)
    launch.set_up_timeout =
        std::clamp(timeout, shortest_set_up, launch.set_up_timeout.value_or(Duration::max()));
  // Nobody else is in the group or the session.
  launch.own_session = launch.confinement->filter.denies_kill_of_own_group = false;
  init_plan_.expected = expectations_of(spec_);
}

void RemoteLauncher::become_init(const Inherited& inherited) {
  set_process_title("sandbox-relay");
  std::array<pollfd, 3> events{{{meeting_place(), POLLIN, 0},
                                {helpers_end_.get(), POLLIN, 0},
                                {inherited.supervisor.fd(), POLLRDHUP, 0}}};
  retry([&] { return ::poll(events.data(), events.size(), -1); });
  if (events[0].revents == 0) ::_exit(exit_code::cannot_start);
  ChannelToInnerInit init(admit_init());
  if (!init.receive()) ::_exit(exit_code::cannot_start);
  if (spec_.run_as) give_pipes_to(*spec_.run_as);
  init_plan_.launch = launch;
  init_plan_.signals = inherited.signals;
  init_plan_.inheritance = Inheritance::of_this_process();
  init_plan_.add_standard_streams();
  init.send(std::move(init_plan_));
  close_standard_streams();
  pass_messages(inherited.supervisor, ChannelToInit(init.release()));
  ::_exit(0);
}

int RemoteLauncher::await_init(pid_t child) {
  const pid_t helper = start_helper();
  if (helper < 0) helpers_status_ = -1;
  std::optional<int> status;
  while (!(status = status_if_ended(child))) {
    if (!helpers_status_) helpers_status_ = status_if_ended(helper);
    if (helpers_status_) ::eventfd_write(helpers_end_.get(), 1);
    await_news(nullptr);
  }
  close_meeting_place();
  const timespec timeout{.tv_sec = helper_exit_timeout().count()};
  while (!helpers_status_ && !(helpers_status_ = status_if_ended(helper))) {
    if (!await_news(&timeout)) ::kill(helper, SIGKILL);
  }
  if (owns_descendants()) ProcessTree(false).kill_and_reap();
  return *status;
}

void add_gaps_of_remote(GapList& gaps, const SandboxSpec& spec) {
  gaps.add("terminal");
  if (!spec.streams.extra.empty())
    gaps.add("descriptors", {Layer::flag, "--fd"}, "keeping a descriptor open");
  if (std::ranges::any_of(spec.files.pinned, &PathRule::is_directory)) gaps.add("pinned-rename");
  add_gaps_of_helper(gaps, spec);
}

}  // namespace sbx
