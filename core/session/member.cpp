#include "core/session/member.hpp"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "core/base/messages.hpp"
#include "core/supervisor/supervisor.hpp"
#include "core/sys/streams.hpp"

namespace sbx::session {
namespace {

// What is left running must not be able to read the caller's terminal afterwards.
Fd stream_for_session(int stream, const Streams& streams) {
  const auto status =
      stream <= STDERR_FILENO ? status_of_stream(stream) : status_of(cat("/proc/self/fd/", stream));
  const bool is_callers_terminal =
      stream == STDIN_FILENO && !streams.has_own_terminal && ::isatty(stream) != 0;
  if (is_callers_terminal)
    aside("in a session, the command can read the terminal only if its output goes there too");
  if (!status || is_callers_terminal || (S_ISCHR(status->st_mode) && status->st_rdev == makedev(1, 3)))
    return {};
  if (S_ISDIR(status->st_mode))
    throw Error(cat("descriptor ", stream, " is a directory, which would lead out of the sandbox"),
                "redirect it from a file or /dev/null");
  return Fd(::fcntl(stream, F_DUPFD_CLOEXEC, 3));
}

}  // namespace

class Member::JoinedLauncher final : public Launcher {
 public:
  JoinedLauncher(Member& member, const SandboxSpec& spec) : member_(member), spec_(spec) {
    launch = {.argv = spec.argv,
              .directory = spec.start_directory(),
              .limits = {.timeout = spec.limits.timeout, .file_size = spec.limits.file_size},
              .streams = spec.streams,
              .watched = spec.watched,
              .own_session = !spec.streams.has_own_terminal,
              .is_remote = true,
              .spares_descendants = true};
    const Environment& first = member.shared.first_variables;
    for (const auto& [name, value] : spec.environment) {
      if (!first.contains(name) || first.at(name) != value) launch.environment[name] = value;
    }
  }

  pid_t start_child(SpawnOptions /*options*/, const Inherited& inherited) override {
    constexpr std::size_t most_extra = 3;
    if (launch.streams.extra.size() > most_extra)
      throw Error("a run in a session can keep only three descriptors", "give fewer --fd");
    Spawn order{.launch = launch,
                .inheritance = Inheritance::of_this_process(),
                .supervisor = Fd(::fcntl(inherited.supervisor.fd(), F_DUPFD_CLOEXEC, 3))};
    for (const auto& [name, value] : member_.shared.first_variables) {
      if (!spec_.environment.contains(name)) order.unset.push_back(name);
    }
    for (const int stream : launch.streams.standard)
      order.streams.push_back(stream_for_session(stream, launch.streams));
    for (const int stream : launch.streams.extra)
      order.streams.push_back(stream_for_session(stream, launch.streams));
    for (const Fd& stream : order.streams) {
      struct stat status {};
      // Or that user could not open it again as /dev/stdout.
      if (spec_.run_as && ::fstat(stream.get(), &status) == 0 && S_ISFIFO(status.st_mode))
        std::ignore = ::fchown(stream.get(), spec_.run_as->uid, spec_.run_as->gid);
    }
    if (member_.shared.has_config_copies)
      order.git_configs.assign(
          spec_.files.git_configs.begin(),
          spec_.files.git_configs.begin() + std::ssize(member_.shared.files.git_configs));
    member_.spawner_.send(std::move(order));
    return -1;
  }

  bool wants_id_of_init() const override { return true; }
  void init_has_id(pid_t init) override { member_.keeper_.send(to_keeper::Anchor{member_.init_ = init}); }

 private:
  Member& member_;
  const SandboxSpec& spec_;
};

std::unique_ptr<Member> Member::join(ChannelToKeeper keeper) {
  keeper.send(to_keeper::Join{});
  std::optional<from_keeper::Welcome> welcome = keeper.receive_only<from_keeper::Welcome>();
  return welcome ? std::make_unique<Member>(std::move(keeper), std::move(*welcome)) : nullptr;
}

Member::Member(ChannelToKeeper keeper, from_keeper::Welcome welcome)
    : shared(unpack<SharedSandbox>(welcome.sandbox)),
      keeper_(std::move(keeper)),
      spawner_(std::move(welcome.spawner)) {}

std::vector<Caveat> Member::caveats() const {
  std::vector<Caveat> all;
  all.reserve(shared.caveats.size());
  for (const SharedSandbox::Caveat& one : shared.caveats)
    all.push_back({one.commands, one.notice, one.needs_failure});
  return all;
}

std::unique_ptr<Sandbox> Member::start(const SandboxSpec& spec) {
  timeout_ = spec.limits.timeout.value;
  return start_sandbox(std::make_unique<JoinedLauncher>(*this, spec));
}

std::optional<Duration> Member::add_waits(std::vector<pollfd>& waits) {
  waits.push_back({keeper_.fd(), POLLIN, 0});
  if (!unanswered_.empty()) return Duration(100);
  return timeout_.count() > 0 ? std::optional(Duration(1000)) : std::nullopt;
}

void Member::work(std::span<const pollfd> waits) {
  if (waits[0].revents != 0) {
    receive();
  } else {
    unanswered_.remove_if([](const auto& answer) { return answer(); });
  }
  // Its init keeps the time, and the command could have stopped that.
  if (timeout_.count() > 0 && init_ > 0 && Clock::now() > started_ + timeout_) ::kill(init_, SIGCONT);
}

void Member::take(from_keeper::Trapped& trapped) {
  auto* exec = std::get_if<ExecCall>(&trapped.call);
  if (exec != nullptr) exec->at = std::chrono::duration_cast<Duration>(Clock::now() - started_);
  const Answer answer = exec != nullptr ? observers.calls.admit(*exec)
                                        : observers.calls.write(std::get<FileWrite>(trapped.call));
  const auto try_answer = [this, answer, trapped = std::move(trapped)] {
    const std::optional<bool> is_yes = answer.ask();
    if (is_yes) keeper_.send(to_keeper::Answer{trapped.ticket, *is_yes});
    if (const auto* call = is_yes ? std::get_if<ExecCall>(&trapped.call) : nullptr)
      observers.calls.record(*call);
    return is_yes.has_value();
  };
  if (!try_answer()) unanswered_.emplace_back(try_answer);
}

void Member::receive() {
  std::optional<from_keeper::Message> message = keeper_.receive();
  if (!message) {
    keeper_.close();
    farewell_ = Notices{
        Notice{"session-ended",
               "the session has ended, and with it all that ran there; the next run starts it afresh"}};
    return;
  }
  std::visit(Overloaded{[&](from_keeper::Trapped& trapped) { take(trapped); },
                        [&](from_keeper::Missed& missed) { observers.calls.missed(0, missed.path); },
                        [&](NetEvent& event) { observers.connection(event); },
                        [&](HttpEvent& event) { observers.request(event); },
                        [&](HostQuestion& question) { observers.question(question); },
                        [&](CredentialEvent& use) { observers.credential(use); },
                        [&](Notice& notice) { observers.notice(notice); },
                        [&](from_keeper::Farewell& farewell) { farewell_ = std::move(farewell.notices); },
                        [](auto&) {}},
             *message);
}

Notices Member::leave(bool has_failed, std::vector<Fd> outputs) {
  keeper_.send(to_keeper::Leave{has_failed, std::move(outputs)});
  while (!farewell_) receive();
  return *farewell_;
}

}  // namespace sbx::session
