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

// Adds a host, and so answers the questions that it covers.
struct Allow {
  std::string pattern;
  auto fields() { return std::tie(pattern); }
};

struct Refuse {
  std::string pattern;  // of a question
  Block block = Block::not_allowed;
  std::string reason;
  auto fields() { return std::tie(pattern, block, reason); }
};

// The command has ended.
struct Finish {};

using Message = std::variant<GatewayPlan, Serve, Carry, Allow, Refuse, Finish>;

}  // namespace to_gateway

namespace from_gateway {

// Only for a plan that opens TLS.
struct Authority {
  std::string certificate;
  std::string java_store;  // with that and the trusted roots, if the plan has rules for requests
  auto fields() { return std::tie(certificate, java_store); }
};
struct Serving {
  std::string notice;  // what the user should know, if anything
  auto fields() { return std::tie(notice); }
};
// Connections to this host wait for an Allow or a Refuse.
struct Question {
  std::string pattern;
  auto fields() { return std::tie(pattern); }
};

struct Allowed {
  std::string pattern;
  std::string obstacle;  // why it was not, after all
  auto fields() { return std::tie(pattern, obstacle); }
};

// A connection's requests are about to be read. Its program is found best while it lasts.
struct Opened {
  int client_port = 0;
};

struct Finished {};

using Message = std::variant<SetUpFailed, Authority, Serving, NetEvent, HttpEvent, CredentialEvent, Question,
                             Allowed, Opened, Finished>;

}  // namespace from_gateway

using ChannelToGateway = Channel<from_gateway::Message, to_gateway::Message>;

}  // namespace sbx::net
