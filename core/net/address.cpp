#include "core/net/address.hpp"

#include <arpa/inet.h>

#include <charconv>
#include <cstring>

#include "core/base/text.hpp"

namespace sbx::net {
namespace {

constexpr int mapped_prefix = 96;

constexpr std::string_view special_networks[] = {
    "0.0.0.0/8",    "10.0.0.0/8",     "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12",
    "192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3", "2001::/32"};

std::optional<int> number_up_to(std::string_view text, int highest) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  return whole && number >= 0 && number <= highest ? std::optional(number) : std::nullopt;
}

std::uint32_t four_bytes_at(const Address& address, std::size_t offset) {
  std::uint32_t number = 0;
  std::memcpy(&number, &address.bytes[offset], sizeof number);
  return ntohl(number);
}

bool lies_in(const Address& address, std::string_view network) {
  return Network::parse(network)->holds(address);
}

}  // namespace

std::optional<Address> Address::parse(std::string_view text) {
  const std::string whole(text);
  if (contains(text, '\0')) return std::nullopt;
  if (in_addr four{}; ::inet_pton(AF_INET, whole.c_str(), &four) == 1) return from_v4(ntohl(four.s_addr));
  Address address;
  if (::inet_pton(AF_INET6, whole.c_str(), address.bytes.data()) != 1) return std::nullopt;
  return address;
}

Address Address::from_v4(std::uint32_t number) {
  Address address;
  address.bytes[10] = address.bytes[11] = 0xff;
  number = htonl(number);
  std::memcpy(&address.bytes[12], &number, sizeof number);
  return address;
}

bool Address::is_v4() const { return *this == from_v4(v4()); }

std::uint32_t Address::v4() const { return four_bytes_at(*this, 12); }

std::string_view Address::wire() const {
  return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()).substr(is_v4() ? 12 : 0);
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return ::inet_ntop(is_v4() ? AF_INET : AF_INET6, wire().data(), text.data(), text.size());
}

bool Address::is_loopback() const { return is_v4() ? bytes[12] == 127 : *this == loopback_v6(); }

bool Address::is_public() const {
  // NAT64 and 6to4 lead to the IPv4 address that they carry.
  if (lies_in(*this, "64:ff9b::/96")) return from_v4(v4()).is_public();
  if (lies_in(*this, "2002::/16")) return from_v4(four_bytes_at(*this, 2)).is_public();
  if (!is_v4() && !lies_in(*this, "2000::/3")) return false;
  return std::ranges::none_of(special_networks, [this](std::string_view one) { return lies_in(*this, one); });
}

Address loopback_v4() { return Address::from_v4(INADDR_LOOPBACK); }

Address loopback_v6() {
  Address address;
  address.bytes.back() = 1;
  return address;
}

std::optional<Network> Network::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::optional<Address> base = Address::parse(text.substr(0, slash));
  if (!base) return std::nullopt;
  if (slash == std::string_view::npos) return Network{*base};
  const int given = mentions(text, ":") ? 0 : mapped_prefix;
  const std::optional<int> bits = number_up_to(text.substr(slash + 1), 128 - given);
  if (!bits || (base->is_v4() && given + *bits < mapped_prefix)) return std::nullopt;
  return Network{*base, given + *bits};
}

Address Network::mask() const {
  Address mask;
  for (int bit = 0; bit < prefix; ++bit) mask.bytes[bit / 8] |= static_cast<unsigned char>(0x80 >> bit % 8);
  return mask;
}

bool Network::holds(const Address& address) const {
  const Address relevant = mask();
  for (std::size_t i = 0; i < address.bytes.size(); ++i) {
    if (((base.bytes[i] ^ address.bytes[i]) & relevant.bytes[i]) != 0) return false;
  }
  return base.is_v4() == address.is_v4();
}

Endpoint Endpoint::from(const sockaddr_storage& raw) {
  if (raw.ss_family == AF_INET) {
    sockaddr_in four{};
    std::memcpy(&four, &raw, sizeof four);
    return {Address::from_v4(ntohl(four.sin_addr.s_addr)), ntohs(four.sin_port)};
  }
  sockaddr_in6 six{};
  std::memcpy(&six, &raw, sizeof six);
  Endpoint endpoint{.port = ntohs(six.sin6_port)};
  std::memcpy(endpoint.address.bytes.data(), &six.sin6_addr, sizeof six.sin6_addr);
  return endpoint;
}

sockaddr_storage Endpoint::raw() const {
  sockaddr_storage raw{};
  const std::uint16_t wire_port = htons(static_cast<std::uint16_t>(port));
  if (address.is_v4()) {
    const sockaddr_in four{.sin_family = AF_INET, .sin_port = wire_port, .sin_addr = {htonl(address.v4())}};
    std::memcpy(&raw, &four, sizeof four);
  } else {
    sockaddr_in6 six{.sin6_family = AF_INET6, .sin6_port = wire_port};
    std::memcpy(&six.sin6_addr, address.bytes.data(), sizeof six.sin6_addr);
    std::memcpy(&raw, &six, sizeof six);
  }
  return raw;
}

std::optional<int> parse_port(std::string_view text) {
  const std::optional<int> port = number_up_to(text, 65535);
  return port == 0 ? std::nullopt : port;
}

std::optional<PublishedPort> PublishedPort::parse(std::string_view text) {
  const std::optional<int> outside = parse_port(text.substr(0, text.find(':'))),
                           inside = parse_port(text.substr(text.find(':') + 1));
  return outside && inside ? std::optional(PublishedPort{*outside, *inside}) : std::nullopt;
}

std::string PublishedPort::text() const {
  return outside == inside ? cat(inside) : cat(outside, ':', inside);
}

std::string with_port(std::string_view host, int port) {
  return mentions(host, ":") ? cat('[', host, "]:", port) : cat(host, ':', port);
}

std::optional<Authority> split_authority(std::string_view text) {
  Authority authority{text};
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && (text.find(':') == colon || text[colon - 1] == ']')) {
    authority = {text.substr(0, colon), parse_port(text.substr(colon + 1)).value_or(0)};
    if (authority.port == 0) return std::nullopt;
  }
  if (!authority.host.starts_with('[')) return authority;
  if (!authority.host.ends_with(']') || !mentions(authority.host, ":")) return std::nullopt;
  return Authority{authority.host.substr(1, authority.host.size() - 2), authority.port};
}

}  // namespace sbx::net
