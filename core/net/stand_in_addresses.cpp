#include "core/net/stand_in_addresses.hpp"

#include <bit>

#include "core/base/error.hpp"

namespace sbx::net {

Network StandInAddresses::whole() { return *Network::parse("198.18.0.0/15"); }

StandInAddresses::StandInAddresses(const HostRules& rules, bool is_all_open)
    : rules_(rules), is_all_open_(is_all_open) {
  constexpr std::size_t most_sets = 1024;
  std::vector<Ports> sets = is_all_open ? std::vector<Ports>() : rules.port_sets();
  if (sets.size() > most_sets)
    throw Error("network.allow gives its hosts too many different sets of ports", "let hosts share them");
  sets.emplace_back();
  const int prefix = whole().prefix + static_cast<int>(std::bit_width(sets.size() - 1));
  std::uint32_t base = whole().base.v4();
  for (const Ports& ports : sets) {
    ranges_.push_back({ports, {Address::from_v4(base), prefix}});
    base += 1U << (128 - prefix);
  }
  ranges_.back().is_open = true;
}

bool StandInAddresses::may_lead_out(const Endpoint& endpoint) const {
  if (!whole().holds(endpoint.address)) {
    const std::optional<Block> block = rules_.judge(endpoint);
    return !block || (is_all_open_ && block == Block::not_allowed && endpoint.address.is_public());
  }
  return std::ranges::any_of(ranges_, [&endpoint](const Range& range) {
    return range.network.holds(endpoint.address) && (range.is_open || range.ports.contains(endpoint.port));
  });
}

std::optional<Address> StandInAddresses::address_of(const std::string& name) {
  const auto range = std::ranges::find_if(ranges_, [ports = rules_.ports_of(name)](const Range& one) {
    return one.is_open || one.ports == ports;
  });
  if (const auto known = given_.find(name); known != given_.end() && range->network.holds(known->second))
    return known->second;
  const Address address =
      Address::from_v4(range->network.base.v4() + 1 + static_cast<std::uint32_t>(range->names.size()));
  if (!range->network.holds(address)) return std::nullopt;
  range->names.push_back(name);
  return given_[name] = address;
}

std::string StandInAddresses::name_at(const Address& address) const {
  for (const Range& range : ranges_) {
    const std::uint32_t index = address.v4() - range.network.base.v4() - 1;
    if (range.network.holds(address) && index < range.names.size()) return range.names[index];
  }
  return {};
}

}  // namespace sbx::net
