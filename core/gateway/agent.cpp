#include "core/gateway/agent.hpp"

#include <sys/socket.h>
#include <unistd.h>
#include <atomic>
#include <thread>

#include "core/gateway/agent_filter.hpp"
#include "core/gateway/confinement.hpp"
#include "core/net/wire_reader.hpp"

namespace sbx::net {
namespace {

constexpr std::size_t largest_agent_message = 1 << 20;
constexpr int most_clients = 128;

std::optional<std::string> read_exactly(const Fd& socket, std::size_t size) {
  std::string bytes(size, '\0');
  const ssize_t got = retry([&] { return ::recv(socket.get(), bytes.data(), size, MSG_WAITALL); });
  return std::cmp_equal(got, size) ? std::optional(std::move(bytes)) : std::nullopt;
}

std::optional<std::string> read_agent_message(const Fd& socket) {
  const std::size_t size = WireReader(read_exactly(socket, 4).value_or("")).number(4);
  return size > 0 && size <= largest_agent_message ? read_exactly(socket, size) : std::nullopt;
}

void serve_client(to_agent::Client sockets, const AgentPlan& plan, const ChannelToAgent::Peer& supervisor) {
  AgentFilter filter(plan, [&sockets](std::string_view request) {
    return write_all(sockets.callers_agent.get(), ssh_string(request))
               ? read_agent_message(sockets.callers_agent).value_or("")
               : "";
  });
  while (const std::optional<std::string> request = read_agent_message(sockets.client)) {
    AgentFilter::Answer answer = filter.answer(*request);
    if (answer.object)
      return supervisor.send(from_agent::SignObject{
          std::move(*answer.object), answer.event.value_or(CredentialEvent()), std::move(sockets.client)});
    if (answer.event) supervisor.send(*answer.event);
    if (!write_all(sockets.client.get(), ssh_string(answer.reply))) return;
  }
}

}  // namespace

void serve_as_agent() {
  const ChannelToAgent::Peer supervisor{Fd(STDIN_FILENO)};
  try {
    const std::optional<AgentPlan> plan = supervisor.receive_only<AgentPlan>();
    if (!plan) ::_exit(0);
    confine_agent();
    supervisor.send(from_agent::Confined{});
    std::atomic<int> clients = 0;
    while (std::optional<to_agent::Client> client = supervisor.receive_only<to_agent::Client>()) {
      if (clients >= most_clients) continue;
      ++clients;
      std::thread([&, sockets = std::move(*client)]() mutable {
        serve_client(std::move(sockets), *plan, supervisor);
        --clients;
      }).detach();
    }
    ::_exit(0);
  } catch (const std::exception& failure) {
    fail_set_up(supervisor, failure);
  }
}

}  // namespace sbx::net
