#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/base/text.hpp"
#include "core/model/events.hpp"
#include "core/model/policy.hpp"
#include "core/net/address.hpp"

namespace sbx::net {

// In lower case, without a trailing dot.
std::string normal_name(std::string_view name);
// Of a normal name.
bool is_host_name(std::string_view text);

inline constexpr std::array web_ports{80, 443};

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
  std::vector<int> ports() const {
    return port != 0 ? std::vector{port} : std::vector(web_ports.begin(), web_ports.end());
  }
};

inline bool is_host_pattern(std::string_view text) { return HostPattern::parse(text).has_value(); }
// Whether all that INNER allows is allowed by OUTER. Names are never looked up.
bool host_covers(std::string_view outer, std::string_view inner);
// The shortest pattern that allows HOST at PORT.
std::string pattern_for(std::string_view host, int port);

using Ports = std::set<int>;
using Pins = std::map<std::string, std::string, std::less<>>;

// What the policy says of names and addresses. It looks nothing up. Names must be normal, and "localhost"
// stands for the loopback's addresses. A deny pattern without a port covers every port.
class HostRules {
 public:
  explicit HostRules(const Strings& allow, const Strings& deny = {}, Pins pins = {});

  void allow(const std::string& pattern) { allow_.add(pattern, false); }

  // Each gives nothing where the connection may be made.
  std::optional<Block> judge(std::string_view name, int port) const;
  std::optional<Block> judge(const Endpoint& named_directly) const;
  // HOST is a name, "localhost" or an address.
  std::optional<Block> judge_host(const std::string& host, int port) const;
  // For where an allowed NAME leads.
  std::optional<Block> judge_resolved(std::string_view name, const Endpoint& endpoint) const;

  Ports ports_of(std::string_view name) const;
  std::optional<Address> pin_of(std::string_view name) const;
  // All that ports_of() can give, the empty set first.
  std::vector<Ports> port_sets() const;
  // The endpoints on the loopback that lead to the host's.
  std::vector<Endpoint> loopback_endpoints() const;
  const std::vector<HostPattern>& allowed_networks() const { return allow_.networks; }
  const std::vector<HostPattern>& denied_networks() const { return deny_.networks; }

 private:
  struct Patterns {
    void add(const std::string& text, bool denies);
    // Those of the patterns that match, with 0 for one that has none.
    Ports ports_for(std::string_view name) const;
    Ports ports_for(const Address& address) const;

    std::map<std::string, Ports, std::less<>> names;
    std::vector<HostPattern> networks;
  };

  template <typename Host>
  std::optional<Block> judge_by_ports(const Host& host, int port) const;

  Patterns allow_, deny_;
  Pins pins_;
};

// Which of the hosts that the rules do not list may be asked about, or recorded.
struct UnlistedRule {
  UnlistedHosts treatment = UnlistedHosts::block;
  std::optional<Strings> ceiling;

  // HOST is as for judge_host(). Without a PORT, whether any would do.
  bool admits(const std::string& host, int port) const;
  bool is_within_ceiling(std::string_view pattern) const;
  auto fields() { return std::tie(treatment, ceiling); }
};

}  // namespace sbx::net
