#include "core/net/gateway_plan.hpp"

#include "core/base/error.hpp"
#include "core/net/inside_files.hpp"

namespace sbx::net {
namespace {

void plan_allowlist(GatewayPlan& plan, const Policy& policy, const Credentials& lent,
                    const Environment& callers) {
  const NetworkPolicy& network = policy.network;
  plan.serves_command = true;
  plan.allow = values_of(network.allow);
  for (const auto& [name, address] : network.hosts) plan.pins[name] = address.value;
  plan.unlisted = {network.unlisted, network.reachable};
  plan.http = network.http;
  plan.push = network.push;
  plan.proxies = ProxySettings::of(callers);
  for (const SshHost& host : lent.agent.hosts) plan.allow.push_back(host.name);
  plan.secrets = lent.secrets;
  plan.logins = lent.logins;
  if (plan.opens_tls()) plan.trusted_roots = upstream_roots(network.ca_file, callers);
}

}  // namespace

bool publishes(const NetworkPolicy& network, int port_inside) {
  return std::ranges::any_of(network.publish, [port_inside](const Setting<std::string>& port) {
    return PublishedPort::parse(port.value).value().inside == port_inside;
  });
}

std::optional<GatewayPlan> plan_gateway(const Policy& policy, const Credentials& lent,
                                        const Environment& callers, bool explains) {
  if (policy.network.mode.value == NetworkMode::open || !(explains || policy.network.needs_gateway()))
    return std::nullopt;
  GatewayPlan plan{.serves_command = explains, .explains = explains, .deny = values_of(policy.network.deny)};
  if (policy.network.mode.value == NetworkMode::allowlist) plan_allowlist(plan, policy, lent, callers);
  const std::vector<Endpoint> to_host = HostRules(plan.allow, plan.deny).loopback_endpoints();
  for (const Setting<std::string>& setting : policy.network.publish) {
    const PublishedPort port = PublishedPort::parse(setting.value).value();
    if (std::ranges::find(to_host, port.inside, &Endpoint::port) != to_host.end()) {
      throw Error(cat("port ", port.inside, " is published (", setting.origin.describe(),
                      ") and also allowed on the host's loopback, so it would lead to itself"),
                  "drop one of the two");
    }
    if (contains(plan.published, port)) continue;
    if (std::ranges::count(plan.published, port.outside, &PublishedPort::outside) > 0) {
      throw Error(
          cat("the host's port ", port.outside, " is published twice (", setting.origin.describe(), ')'),
          "give each port of the sandbox its own");
    }
    plan.published.push_back(port);
  }
  return plan;
}

}  // namespace sbx::net
