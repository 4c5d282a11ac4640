#include "core/network/host_rules.hpp"

#include "core/base/error.hpp"

namespace sbx::net {
namespace {

enum class Sense { allow, deny };

// To allow localhost opens two addresses. To deny it shuts the name too, and all of the loopback.
std::vector<HostPattern> parse_patterns(const Strings& texts, Sense sense) {
  std::vector<HostPattern> patterns;
  for (const std::string& text : texts) {
    const std::optional<HostPattern> pattern = HostPattern::parse(text);
    if (!pattern) throw Error(cat(text, " is not a host pattern"));
    if (pattern->name != "localhost" || sense == Sense::deny) patterns.push_back(*pattern);
    if (pattern->name != "localhost") continue;
    patterns.push_back(
        {"", *Network::parse(sense == Sense::deny ? "127.0.0.0/8" : "127.0.0.1"), pattern->port});
    patterns.push_back({"", {loopback_v6()}, pattern->port});
  }
  return patterns;
}

}  // namespace

HostRules::HostRules(const Strings& allow, const Strings& deny, Pins pins)
    : allow_(parse_patterns(allow, Sense::allow)),
      deny_(parse_patterns(deny, Sense::deny)),
      pins_(std::move(pins)) {}

template <typename Host>
std::optional<Block> HostRules::judge_host(const Host& host, int port) const {
  const auto denies = [&](const HostPattern& one) {
    return one.matches(host) && (one.port == 0 || one.port == port);
  };
  const auto allows = [&](const HostPattern& one) {
    return one.matches(host) && contains(one.ports(), port);
  };
  if (std::ranges::any_of(deny_, denies)) return Block::denied;
  return std::ranges::any_of(allow_, allows) ? std::nullopt : std::optional(Block::not_allowed);
}

std::optional<Block> HostRules::judge(std::string_view name, int port) const {
  return judge_host(name, port);
}

std::optional<Block> HostRules::judge(const Endpoint& named_directly) const {
  return judge_host(named_directly.address, named_directly.port);
}

std::optional<Block> HostRules::judge_resolved(std::string_view name, const Endpoint& endpoint) const {
  const std::optional<Block> block = judge(endpoint);
  if (block != Block::not_allowed) return block;
  if (endpoint.address.is_public() || pin_of(name) == endpoint.address) return std::nullopt;
  return Block::private_address;
}

Ports HostRules::ports_of(std::string_view name) const {
  Ports ports;
  for (const HostPattern& pattern : allow_) {
    for (const int port : pattern.matches(name) ? pattern.ports() : std::vector<int>()) {
      if (!judge(name, port)) ports.insert(port);
    }
  }
  return ports;
}

std::optional<Address> HostRules::pin_of(std::string_view name) const {
  const auto pin = pins_.find(name);
  return pin == pins_.end() ? std::nullopt : Address::parse(pin->second);
}

// Patterns nest, so a name is matched by just those that match the narrowest of its own, taken as a name.
std::vector<Ports> HostRules::port_sets() const {
  std::set<Ports> sets{Ports()};
  for (const auto* patterns : {&allow_, &deny_}) {
    for (const HostPattern& pattern : *patterns) sets.insert(ports_of(pattern.name));
  }
  return {sets.begin(), sets.end()};
}

std::vector<Endpoint> HostRules::loopback_endpoints() const {
  std::vector<Endpoint> endpoints;
  for (const HostPattern& pattern : allow_) {
    const Address own = pattern.network.prefix == 128 ? pattern.network.base : loopback_v4();
    for (const Address& address : {own, loopback_v6()}) {
      for (const int port : pattern.ports()) {
        const Endpoint endpoint{address, port};
        if (address.is_loopback() && !judge(endpoint) && !contains(endpoints, endpoint))
          endpoints.push_back(endpoint);
      }
    }
  }
  return endpoints;
}

}  // namespace sbx::net
