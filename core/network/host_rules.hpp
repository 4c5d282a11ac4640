#pragma once

#include <map>
#include <set>

#include "core/model/net_event.hpp"
#include "core/network/host_pattern.hpp"

namespace sbx::net {

using Ports = std::set<int>;
using Pins = std::map<std::string, std::string, std::less<>>;

// What the policy says of names and addresses. It looks nothing up. Names must be normal, and "localhost"
// stands for the loopback's addresses. A deny pattern without a port covers every port.
class HostRules {
 public:
  explicit HostRules(const Strings& allow, const Strings& deny = {}, Pins pins = {});

  // Each gives nothing where the connection may be made.
  std::optional<Block> judge(std::string_view name, int port) const;
  std::optional<Block> judge(const Endpoint& named_directly) const;
  // For where an allowed NAME leads.
  std::optional<Block> judge_resolved(std::string_view name, const Endpoint& endpoint) const;

  Ports ports_of(std::string_view name) const;
  std::optional<Address> pin_of(std::string_view name) const;

  // All that ports_of() can give, the empty set first.
  std::vector<Ports> port_sets() const;
  // The endpoints on the loopback that lead to the host's.
  std::vector<Endpoint> loopback_endpoints() const;
  const std::vector<HostPattern>& allowed() const { return allow_; }
  const std::vector<HostPattern>& denied() const { return deny_; }

 private:
  template <typename Host>
  std::optional<Block> judge_host(const Host& host, int port) const;

  std::vector<HostPattern> allow_, deny_;
  Pins pins_;
};

}  // namespace sbx::net
