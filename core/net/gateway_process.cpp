#include "core/net/gateway_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include "core/base/messages.hpp"
#include "core/ipc/pack.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"

namespace sbx::net {
namespace {

// In a session of its own, where the terminal's signals do not reach it, and holding none of the streams.
pid_t spawn_gateway(std::string_view program, const Channel& channel) {
  constexpr int program_place = gateway_channel + 1;
  const Fd file = memory_file(program, Executable::yes);
  const Fd out_of_the_way(::fcntl(file.get(), F_DUPFD_CLOEXEC, program_place));
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, channel.fd(), gateway_channel);
  ::posix_spawn_file_actions_adddup2(&actions, out_of_the_way.get(), program_place);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  Strings words{"sandbox-gateway"}, variables;
  pid_t pid = -1;
  const int error = ::posix_spawn(&pid, cat("/proc/self/fd/", program_place).c_str(), &actions, &attributes,
                                  pointers_to(words).data(), pointers_to(variables).data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw system_error("start the network's gateway", error, "it needs /proc, and vm.memfd_noexec below 2");
  return pid;
}

}  // namespace

GatewayProcess::GatewayProcess(std::string_view program, const GatewayPlan& plan, Listener listener)
    : listener_(std::move(listener)) {
  auto [ours, theirs] = Channel::make_pair();
  ours.send({.kind = Message::Kind::hand_over, .descriptor = memory_file(pack(plan))});
  pid_ = spawn_gateway(program, theirs);
  channel_ = std::move(ours);
}

GatewayProcess::~GatewayProcess() {
  ::kill(pid_, SIGKILL);
  retry([this] { return ::waitpid(pid_, nullptr, 0); });
}

std::string GatewayProcess::await_answer() {
  std::optional<Message> message = channel_.receive();
  if (!message) throw Error("the network's gateway died while it was being set up", "run `sbx doctor`");
  if (message->kind == Message::Kind::set_up_failed) throw_set_up_failure(*message);
  return std::move(message->text);
}

std::string GatewayProcess::attach(Fd network) {
  channel_.send({.kind = Message::Kind::network, .descriptor = std::move(network)});
  return await_answer();
}

std::optional<Duration> GatewayProcess::add_waits(std::vector<pollfd>& waits) {
  waits.push_back({has_ended_ ? -1 : channel_.fd(), POLLIN, 0});
  return std::nullopt;
}

void GatewayProcess::work(std::span<const pollfd> waits) {
  if (waits[0].revents == 0) return;
  const std::optional<Message> message = channel_.receive();
  if (message && message->kind == Message::Kind::connection)
    return listener_(unpack<NetEvent>(message->text));
  has_ended_ = true;
  if (!message)
    warn("the network's gateway has died, so the network is off and its open connections are not recorded");
}

bool GatewayProcess::wind_up() {
  if (!std::exchange(is_told_to_finish_, true)) channel_.send({Message::Kind::finished});
  return has_ended_;
}

}  // namespace sbx::net
