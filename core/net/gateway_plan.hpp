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
  UnlistedRule unlisted;
  SettingList http, push;
  std::vector<PublishedPort> published;
  ProxySettings proxies;
  std::vector<Secret> secrets;
  std::vector<Login> logins;
  std::string trusted_roots;  // PEM, for the hosts whose TLS is opened

  bool has_request_rules() const { return !http.empty() || !push.empty(); }
  bool opens_tls() const { return !secrets.empty() || !logins.empty() || has_request_rules(); }
  auto fields() {
    return std::tie(serves_command, explains, allow, deny, pins, unlisted, http, push, published, proxies,
                    secrets, logins, trusted_roots);
  }
};

bool publishes(const NetworkPolicy& network, int port_inside);

// Nothing where the policy needs no gateway. Throws for what cannot be read or contradicts itself.
std::optional<GatewayPlan> plan_gateway(const Policy& policy, const Credentials& lent,
                                        const Environment& callers, bool explains = false);

}  // namespace sbx::net
