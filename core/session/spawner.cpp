#include "core/session/spawner.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include "core/inside/init.hpp"
#include "core/session/messages.hpp"
#include "core/sys/files.hpp"
#include "core/sys/process_traits.hpp"
#include "core/sys/spawn.hpp"

namespace sbx::session {
namespace {

// Received descriptors have whatever numbers were free, which may be those that the command expects.
void place_extra_streams(Spawn& order) {
  const std::vector<int>& numbers = order.launch.streams.extra;
  if (numbers.empty()) return;
  const int above = std::ranges::max(numbers) + 1;
  order.supervisor = Fd(::fcntl(order.supervisor.get(), F_DUPFD_CLOEXEC, above));
  for (Fd& stream : order.streams) stream = Fd(::fcntl(stream.get(), F_DUPFD_CLOEXEC, above));
  for (std::size_t i = 0; i < numbers.size(); ++i) ::dup2(order.streams.at(3 + i).get(), numbers[i]);
}

// The host's may have changed since the last run.
void refresh_git_configs(const std::vector<GitConfig>& configs) {
  for (const GitConfig& config : configs) {
    if (read_file(config.path, 16 << 20) != config.shown)
      write_all(Fd(::open(config.path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC)).get(), config.shown);
  }
}

void become_init(Spawn& order, Environment environment) {
  for (const std::string& name : order.unset) environment.erase(name);
  order.launch.environment.merge(environment);
  place_extra_streams(order);
  order.streams.clear();
  order.inheritance.assume();
  const InheritedSignals signals;
  BlockedSignals().keep();
  const ChannelToSupervisor supervisor(std::move(order.supervisor));
  Init(signals, supervisor, -1).run([&](Init& init) -> from_init::Finished {
    init.await<to_init::Proceed>();
    refresh_git_configs(order.git_configs);
    from_init::Finished finished = init.run_command(order.launch);
    for (const GitConfig& config : order.git_configs) {
      std::optional<std::string> text = read_file(config.path, 16 << 20);
      finished.git_configs.push_back(text == config.shown ? std::nullopt : std::move(text));
    }
    supervisor.send(finished);
    // The end of a terminal's first process would hang up on the others.
    for (const int stream : order.launch.streams.extra) ::close(stream);
    while (order.launch.streams.has_own_terminal && ::waitpid(-1, nullptr, __WALL) > 0) continue;
    ::_exit(0);
  });
}

}  // namespace

void run_spawner(const Strings& words) {
  const ChannelToSpawner::Peer runs(Fd(words.size() == 2 ? std::atoi(words[1].c_str()) : -1));
  if (::fcntl(runs.fd(), F_SETFD, FD_CLOEXEC) != 0)
    throw Error(cat(spawner_word, " is for sbx's own use"), "see `sbx --help`");
  const Environment environment = current_caller().environment;
  set_process_title("sandbox-session");
  std::signal(SIGCHLD, SIG_IGN);
  while (std::optional<Spawn> order = runs.receive_only<Spawn>()) {
    SpawnOptions options{.kept = {order->supervisor.get()}, .starts_session = true};
    for (std::size_t i = 0; i < order->streams.size(); ++i) {
      if (i < options.streams.size()) options.streams[i] = order->streams[i].get();
      options.kept.push_back(order->streams[i].get());
    }
    try_spawn(options, [&] { become_init(*order, environment); });
  }
  ::_exit(0);
}

}  // namespace sbx::session
