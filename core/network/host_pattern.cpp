#include "core/network/host_pattern.hpp"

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
  return port == 0 || port == 80 || port == 443 ? std::string(host) : with_port(host, port);
}

}  // namespace sbx::net
