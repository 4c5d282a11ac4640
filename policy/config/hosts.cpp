#include "policy/config/hosts.hpp"

#include <arpa/inet.h>

#include <array>
#include <charconv>

#include "core/base/text.hpp"

namespace sbx::config {
namespace {

struct Network {
  std::array<unsigned char, 16> bytes{};
  int width = 0;  // of an address, in bits
  int prefix = 0;

  bool bit(int index) const { return (bytes[index / 8] >> (7 - index % 8) & 1) != 0; }
};

struct HostPattern {
  std::string_view name;  // empty for a network
  Network network;
  int port = 0;
};

std::optional<int> number_up_to(std::string_view text, int highest) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  return whole && number >= 0 && number <= highest ? std::optional(number) : std::nullopt;
}

std::optional<Network> parse_network(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::string address(text.substr(0, slash));
  Network network{.width = mentions(address, ":") ? 128 : 32};
  const int family = network.width == 128 ? AF_INET6 : AF_INET;
  if (::inet_pton(family, address.c_str(), network.bytes.data()) != 1) return std::nullopt;
  const std::optional<int> prefix =
      slash == std::string_view::npos ? network.width : number_up_to(text.substr(slash + 1), network.width);
  if (!prefix) return std::nullopt;
  network.prefix = *prefix;
  return network;
}

std::optional<HostPattern> parse_host_pattern(std::string_view text) {
  HostPattern pattern;
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && (text.find(':') == colon || text[colon - 1] == ']')) {
    pattern.port = parse_port(text.substr(colon + 1)).value_or(0);
    if (pattern.port == 0) return std::nullopt;
    text = text.substr(0, colon);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  if (const auto network = parse_network(bracketed ? text.substr(1, text.size() - 2) : text)) {
    pattern.network = *network;
    return pattern;
  }
  if (text != "*" && !is_host_name(text.starts_with("*.") ? text.substr(2) : text)) return std::nullopt;
  pattern.name = text;
  return pattern;
}

bool network_covers(const Network& outer, const Network& inner) {
  if (outer.width != inner.width || outer.prefix > inner.prefix) return false;
  for (int index = 0; index < outer.prefix; ++index) {
    if (outer.bit(index) != inner.bit(index)) return false;
  }
  return true;
}

}  // namespace

std::optional<int> parse_port(std::string_view text) {
  const std::optional<int> port = number_up_to(text, 65535);
  return port == 0 ? std::nullopt : port;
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

bool is_address(std::string_view text) { return !mentions(text, "/") && parse_network(text); }

bool is_host_pattern(std::string_view text) { return parse_host_pattern(text).has_value(); }

bool host_covers(std::string_view outer, std::string_view inner) {
  const std::optional<HostPattern> wide = parse_host_pattern(outer), narrow = parse_host_pattern(inner);
  if (!wide || !narrow) return false;
  const bool web_port = narrow->port == 80 || narrow->port == 443;
  if (wide->port != narrow->port && !(wide->port == 0 && web_port)) return false;
  if (wide->name.empty()) return network_covers(wide->network, narrow->network);
  if (wide->name.starts_with('*'))
    return !narrow->name.empty() && narrow->name.ends_with(wide->name.substr(1));
  return wide->name == narrow->name;
}

}  // namespace sbx::config
