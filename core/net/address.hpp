#pragma once

#include <sys/socket.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sbx::net {

// IPv4 is held in its IPv6-mapped form, so the two spellings of one address are equal.
struct Address {
  std::array<unsigned char, 16> bytes{};

  static std::optional<Address> parse(std::string_view text);
  static Address from_v4(std::uint32_t number);

  bool is_v4() const;
  // The last four bytes.
  std::uint32_t v4() const;
  // Four bytes or sixteen, as in a packet.
  std::string_view wire() const;
  std::string text() const;

  bool is_loopback() const;
  // False for loopback, private, link-local, multicast and reserved addresses, also where IPv6 wraps one.
  bool is_public() const;

  bool operator==(const Address&) const = default;
};

Address loopback_v4();
Address loopback_v6();

struct Network {
  Address base;
  int prefix = 128;  // of the sixteen bytes

  // "ADDRESS" or "ADDRESS/BITS"
  static std::optional<Network> parse(std::string_view text);
  // An IPv6 network holds no IPv4 address.
  bool holds(const Address& address) const;
  bool holds(const Network& inner) const { return prefix <= inner.prefix && holds(inner.base); }
  Address mask() const;
};

struct Endpoint {
  Address address;
  int port = 0;

  static Endpoint from(const sockaddr_storage& raw);
  sockaddr_storage raw() const;
  int family() const { return address.is_v4() ? AF_INET : AF_INET6; }

  bool operator==(const Endpoint&) const = default;
};

std::optional<int> parse_port(std::string_view text);
// With brackets around an IPv6 address.
std::string with_port(std::string_view host, int port);

// PORT, or HOST_PORT:PORT.
struct PublishedPort {
  int outside = 0, inside = 0;

  static std::optional<PublishedPort> parse(std::string_view text);
  std::string text() const;
  bool operator==(const PublishedPort&) const = default;
};

struct Authority {
  std::string_view host;  // without brackets
  int port = 0;           // if it has one
};
// "HOST", "HOST:PORT", "[IPV6]:PORT" or a bare IPv6 address. Nothing for a bad port or bracket.
std::optional<Authority> split_authority(std::string_view text);

}  // namespace sbx::net
