#pragma once

#include "core/ipc/channel.hpp"
#include "core/model/credentials.hpp"

namespace sbx::net {

inline constexpr std::string_view agent_process_name = "sandbox-agent";

// Between the supervisor and the sandbox's ssh agent, whose end is its stdin.
namespace to_agent {
// The agent can make no socket of its own.
struct Client {
  Fd client, callers_agent;
  auto fields() { return std::tie(client, callers_agent); }
};
using Message = std::variant<AgentPlan, Client>;
}  // namespace to_agent

namespace from_agent {
struct Confined {};
// CLIENT waits for a byte of 1, and then the signature.
struct SignObject {
  std::string object;
  CredentialEvent event;
  Fd client;
  auto fields() { return std::tie(object, event, client); }
};
using Message = std::variant<SetUpFailed, Confined, CredentialEvent, SignObject>;
}  // namespace from_agent

using ChannelToAgent = Channel<from_agent::Message, to_agent::Message>;

}  // namespace sbx::net
