#pragma once

#include "core/model/policy.hpp"
#include "core/net/host_rules.hpp"
#include "core/net/proxy_settings.hpp"
#include "core/net/secret.hpp"

namespace sbx::net {

// All that the gateway is told: the process that carries a sandbox's connections in and out.
struct GatewayPlan {
  bool serves_command = false;  // false where it only publishes ports
  // Gives a refused name an address too, so that the port that the command wants is seen.
  bool explains = false;
  Strings allow, deny;
  Pins pins;
  std::vector<int> published;
  ProxySettings proxies;
  std::vector<Secret> secrets;
  std::vector<Login> logins;
  std::string trusted_roots;  // PEM, for the hosts that get secrets

  bool opens_tls() const { return !secrets.empty() || !logins.empty(); }
  auto fields() {
    return std::tie(serves_command, explains, allow, deny, pins, published, proxies, secrets, logins,
                    trusted_roots);
  }
};

// Nothing where the policy needs no gateway. Throws for what cannot be read or contradicts itself.
std::optional<GatewayPlan> plan_gateway(const Policy& policy, const Credentials& lent,
                                        const Environment& callers, bool explains = false);

}  // namespace sbx::net
