#include "core/net/host_rules.hpp"

#include "core/base/error.hpp"

namespace sbx::net {

std::string normal_name(std::string_view name) {
  return to_lower(name.substr(0, name.size() - (name.ends_with('.') ? 1 : 0)));
}

bool is_host_name(std::string_view text) {
  const auto is_label = [](std::string_view label) {
    return !label.empty() && label.size() <= 63 && !label.starts_with('-') &&
           label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string_view::npos;
  };
  const std::vector<std::string_view> labels = split(text, '.');
  if (labels.empty() || text.size() > 253 || !std::ranges::all_of(labels, is_label)) return false;
  // Resolvers read "127.1" and "0x7f000001" as addresses.
  return labels.back().find_first_not_of("0123456789") != std::string_view::npos &&
         !labels.back().starts_with("0x");
}

std::optional<HostPattern> HostPattern::parse(std::string_view text) {
  const std::optional<Authority> parts = split_authority(text);
  if (!parts) return std::nullopt;
  if (const auto network = Network::parse(parts->host)) return HostPattern{"", *network, parts->port};
  const std::string name = normal_name(parts->host);
  if (name != "*" && !is_host_name(name.starts_with("*.") ? name.substr(2) : name)) return std::nullopt;
  return HostPattern{name, {}, parts->port};
}

bool HostPattern::matches(std::string_view normal) const {
  if (name.empty() || normal.empty()) return false;
  return name.starts_with('*') ? normal.ends_with(std::string_view(name).substr(1)) : normal == name;
}

bool host_covers(std::string_view outer, std::string_view inner) {
  const std::optional<HostPattern> wide = HostPattern::parse(outer), narrow = HostPattern::parse(inner);
  if (!wide || !narrow || !std::ranges::includes(wide->ports(), narrow->ports())) return false;
  if (!narrow->name.empty()) return wide->matches(narrow->name);
  return wide->name.empty() && wide->network.holds(narrow->network);
}

std::string pattern_for(std::string_view host, int port) {
  return port == 0 || contains(web_ports, port) ? std::string(host) : with_port(host, port);
}

// To allow localhost opens two addresses. To deny it shuts the name too, and all of the loopback.
void HostRules::Patterns::add(const std::string& text, bool denies) {
  const std::optional<HostPattern> pattern = HostPattern::parse(text);
  if (!pattern) throw Error(cat(text, " is not a host pattern"));
  if (pattern->name.empty()) return networks.push_back(*pattern);
  if (pattern->name != "localhost" || denies) names[pattern->name].insert(pattern->port);
  if (pattern->name != "localhost") return;
  networks.push_back({"", *Network::parse(denies ? "127.0.0.0/8" : "127.0.0.1"), pattern->port});
  networks.push_back({"", {loopback_v6()}, pattern->port});
}

Ports HostRules::Patterns::ports_for(std::string_view name) const {
  Ports ports;
  const auto take = [&](std::string_view pattern) {
    if (const auto found = names.find(pattern); found != names.end())
      ports.insert(found->second.begin(), found->second.end());
  };
  if (name.empty()) return ports;
  take(name);
  take("*");
  for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1))
    take(cat('*', name.substr(dot)));
  return ports;
}

Ports HostRules::Patterns::ports_for(const Address& address) const {
  Ports ports;
  for (const HostPattern& pattern : networks) {
    if (pattern.matches(address)) ports.insert(pattern.port);
  }
  return ports;
}

HostRules::HostRules(const Strings& allow, const Strings& deny, Pins pins) : pins_(std::move(pins)) {
  for (const std::string& pattern : allow) allow_.add(pattern, false);
  for (const std::string& pattern : deny) deny_.add(pattern, true);
}

template <typename Host>
std::optional<Block> HostRules::judge_by_ports(const Host& host, int port) const {
  const Ports denied = deny_.ports_for(host), allowed = allow_.ports_for(host);
  if (denied.contains(0) || denied.contains(port)) return Block::denied;
  const bool is_allowed =
      (port != 0 && allowed.contains(port)) || (allowed.contains(0) && contains(web_ports, port));
  return is_allowed ? std::nullopt : std::optional(Block::not_allowed);
}

std::optional<Block> HostRules::judge(std::string_view name, int port) const {
  return judge_by_ports(name, port);
}

std::optional<Block> HostRules::judge(const Endpoint& named_directly) const {
  return judge_by_ports(named_directly.address, named_directly.port);
}

std::optional<Block> HostRules::judge_host(const std::string& host, int port) const {
  const std::optional<Address> address = host == "localhost" ? loopback_v4() : Address::parse(host);
  return address ? judge({*address, port}) : judge(host, port);
}

std::optional<Block> HostRules::judge_resolved(std::string_view name, const Endpoint& endpoint) const {
  const std::optional<Block> block = judge(endpoint);
  if (block != Block::not_allowed) return block;
  if (endpoint.address.is_public() || pin_of(name) == endpoint.address) return std::nullopt;
  return Block::private_address;
}

Ports HostRules::ports_of(std::string_view name) const {
  Ports ports = allow_.ports_for(name);
  if (ports.erase(0) > 0) ports.insert(web_ports.begin(), web_ports.end());
  const Ports denied = deny_.ports_for(name);
  std::erase_if(ports, [&denied](int port) { return denied.contains(0) || denied.contains(port); });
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
    for (const auto& [name, ports] : patterns->names) sets.insert(ports_of(name));
  }
  return {sets.begin(), sets.end()};
}

std::vector<Endpoint> HostRules::loopback_endpoints() const {
  std::vector<Endpoint> endpoints;
  for (const HostPattern& pattern : allow_.networks) {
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

bool UnlistedRule::admits(const std::string& host, int port) const {
  const std::optional<Address> address = Address::parse(host);
  if (treatment == UnlistedHosts::block ||
      !(address ? address->is_public() : is_host_name(host) && host != "localhost"))
    return false;
  if (port != 0) return is_within_ceiling(with_port(host, port));
  return !ceiling || !HostRules(*ceiling).ports_of(host).empty();
}

bool UnlistedRule::is_within_ceiling(std::string_view pattern) const {
  return !ceiling || std::ranges::any_of(*ceiling, [pattern](const std::string& bound) {
    return host_covers(bound, pattern);
  });
}

}  // namespace sbx::net
