#pragma once

#include "core/ipc/channel.hpp"
#include "core/model/events.hpp"
#include "core/net/address.hpp"
#include "core/net/gateway_plan.hpp"

// Between the supervisor and the gateway, whose end is its stdin.
namespace sbx::net {

namespace to_gateway {

// It gets either the sandbox's network, or what the broker has in place of one.
struct Serve {
  Fd network_namespace;
  Fd lookups;
  std::vector<net::Address> aliases;  // where the command's servers listen if the host has their port

  auto fields() { return std::tie(network_namespace, lookups, aliases); }
};

// From the broker: its end of a connection that the command has asked for. Closed for one that was refused.
struct Carry {
  Fd socket;
  net::Endpoint destination;

  auto fields() { return std::tie(socket, destination); }
};

// The command has ended.
struct Finish {};

using Message = std::variant<GatewayPlan, Serve, Carry, Finish>;

}  // namespace to_gateway

namespace from_gateway {

// Only for a plan that opens TLS.
struct Authority {
  std::string certificate;
  auto fields() { return std::tie(certificate); }
};
struct Serving {
  std::string notice;  // what the user should know, if anything
  auto fields() { return std::tie(notice); }
};
struct Finished {};

using Message = std::variant<SetUpFailed, Authority, Serving, NetEvent, CredentialEvent, Finished>;

}  // namespace from_gateway

using ChannelToGateway = Channel<from_gateway::Message, to_gateway::Message>;

}  // namespace sbx::net
