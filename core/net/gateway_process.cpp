#include "core/net/gateway_process.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>

#include "core/base/messages.hpp"
#include "core/ipc/pack.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"
#include "core/sys/spawn.hpp"

namespace sbx::net {
namespace {

constexpr const char* gateway_name = "the network's gateway";

// The gateway reads hostile input, so it is not trusted to name a reason or a host that can exist.
bool is_news(const from_gateway::Message& message) {
  using namespace from_gateway;
  return std::visit(
      Overloaded{[](const NetEvent& event) {
                   return !event.block || static_cast<std::size_t>(*event.block) < block_names.size();
                 },
                 [](const Question& question) { return is_host_pattern(question.pattern); },
                 [](const Allowed& allowed) { return is_host_pattern(allowed.pattern); },
                 []<typename Other>(const Other&) {
                   return std::is_same_v<Other, HttpEvent> || std::is_same_v<Other, CredentialEvent> ||
                          std::is_same_v<Other, Opened>;
                 }},
      message);
}

}  // namespace

pid_t start_confined_program(std::string_view program, const std::string& name, const PacketSocket& channel) {
  const Fd file = memory_file(program, Executable::yes);
  // In a session of its own, where the terminal's signals do not reach it, and holding none of the streams.
  return spawn({{channel.fd(), -1, -1}, {file.get()}, true}, [&] {
    Strings words{name}, variables;
    ::fexecve(file.get(), pointers_to(words).data(), pointers_to(variables).data());
    const Error failure =
        system_error(cat("start the process ", name), errno, "it needs vm.memfd_noexec below 2");
    // Each conversation's first kind of message is this one.
    fail_set_up(ChannelToGateway::Peer(Fd(STDIN_FILENO)), failure);
  });
}

GatewayProcess::GatewayProcess(std::string_view program, const GatewayPlan& plan)
    : serves_command_(plan.serves_command),
      rules_(plan.allow, plan.deny, plan.pins),
      stand_ins_(rules_, plan.unlisted.treatment != UnlistedHosts::block) {
  auto ends = ChannelToGateway::make_pair();
  pid_ = start_confined_program(program, "sandbox-gateway", ends.second);
  channel_ = std::move(ends.first);
  channel_.send(plan);
}

GatewayProcess::~GatewayProcess() {
  ::kill(pid_, SIGKILL);
  await_child(pid_);
}

from_gateway::Authority GatewayProcess::await_authority() const {
  return await_step<from_gateway::Authority>(channel_, gateway_name);
}

std::string GatewayProcess::attach(to_gateway::Serve sandbox) {
  channel_.send(std::move(sandbox));
  return await_step<from_gateway::Serving>(channel_, gateway_name).notice;
}

void GatewayProcess::send(to_gateway::Message message) {
  if (has_ended_) return;
  waiting_.push_back(std::move(message));
  send_waiting();
}

void GatewayProcess::carry(Fd socket, const Endpoint& destination) {
  constexpr std::size_t most_unsent = 4096;
  if (waiting_.size() < most_unsent) send(to_gateway::Carry{std::move(socket), destination});
}

void GatewayProcess::send_waiting() {
  for (; !waiting_.empty() && channel_.has_room(); waiting_.pop_front()) channel_.send(waiting_.front());
}

std::optional<Duration> GatewayProcess::add_waits(std::vector<pollfd>& waits) {
  waits.push_back(
      {has_ended_ ? -1 : channel_.fd(), static_cast<short>(POLLIN | (waiting_.empty() ? 0 : POLLOUT)), 0});
  if (!deadline_ || has_ended_) return std::nullopt;
  return std::chrono::ceil<Duration>(*deadline_ - std::chrono::steady_clock::now());
}

void GatewayProcess::work(std::span<const pollfd> waits) {
  if (waits[0].revents == 0 && deadline_ && std::chrono::steady_clock::now() >= *deadline_ &&
      !std::exchange(has_ended_, true))
    warn("the network's gateway does not answer, so its last connections are not recorded");
  send_waiting();
  if ((waits[0].revents & ~POLLOUT) == 0) return;
  const std::optional<from_gateway::Message> message = channel_.receive();
  if (message && is_news(*message)) {
    const auto* allowed = std::get_if<from_gateway::Allowed>(&*message);
    if (allowed != nullptr && allowed->obstacle.empty()) rules_.allow(allowed->pattern);
    return listener(*message);
  }
  has_ended_ = true;
  waiting_.clear();
  if (message && std::holds_alternative<from_gateway::Finished>(*message)) return;
  ::kill(pid_, SIGKILL);
  warn("the network's gateway has died, so the network is off and its open connections are not recorded");
}

bool GatewayProcess::drain() {
  constexpr std::chrono::seconds longest_wait(5);
  if (!deadline_) {
    deadline_ = std::chrono::steady_clock::now() + longest_wait;
    ::kill(pid_, SIGCONT);
    waiting_.emplace_back(to_gateway::Finish{});
  }
  return has_ended_;
}

}  // namespace sbx::net
