#pragma once

#include <vector>

#include "core/base/text.hpp"
#include "core/network/address.hpp"

namespace sbx::net {

// In lower case, without a trailing dot.
std::string normal_name(std::string_view name);
// Of a normal name.
bool is_host_name(std::string_view text);

// NAME, *.NAME, *, ADDRESS or ADDRESS/BITS, each with an optional :PORT (before which IPv6 needs brackets).
struct HostPattern {
  std::string name;  // normal; empty for a network
  Network network;
  int port = 0;

  static std::optional<HostPattern> parse(std::string_view text);

  // These leave the port aside. A name never matches a network, nor an address a name.
  bool matches(std::string_view normal) const;
  bool matches(const Address& address) const { return name.empty() && network.holds(address); }
  // Those that it allows: its own, or else the web's two.
  std::vector<int> ports() const { return port != 0 ? std::vector{port} : std::vector{80, 443}; }
};

inline bool is_host_pattern(std::string_view text) { return HostPattern::parse(text).has_value(); }
// Whether all that INNER allows is allowed by OUTER. Names are never looked up.
bool host_covers(std::string_view outer, std::string_view inner);
// The shortest pattern that allows HOST at PORT.
std::string pattern_for(std::string_view host, int port);

}  // namespace sbx::net
