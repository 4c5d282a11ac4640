#pragma once

#include <tuple>

#include "core/base/text.hpp"
#include "core/net/address.hpp"
#include "core/sys/caller.hpp"

namespace sbx::net {

struct Proxy {
  std::string host;  // empty where there is none
  int port = 0;
  std::string authorization;  // the value for Proxy-Authorization, if its URL has credentials

  auto fields() { return std::tie(host, port, authorization); }
};

// The caller's own way out, from the variables that curl reads.
struct ProxySettings {
  Proxy for_http;  // port 80
  Proxy for_tunnels;
  std::string exceptions;

  // Throws for a proxy that cannot be used.
  static ProxySettings of(const Environment& callers);

  // Null for a direct connection. Either of NAME and ADDRESS may be missing.
  const Proxy* proxy_for(std::string_view name, const std::optional<Address>& address, int port) const;

  auto fields() { return std::tie(for_http, for_tunnels, exceptions); }
};

}  // namespace sbx::net
