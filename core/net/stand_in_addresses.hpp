#pragma once

#include "core/net/host_rules.hpp"

namespace sbx::net {

// The addresses by which the command knows names. Each set of allowed ports has a range of its own, so that
// the kernel can refuse a wrong port from the address alone.
class StandInAddresses {
 public:
  struct Range {
    Ports ports;
    Network network;
    Strings names;  // in the order of their addresses
  };

  explicit StandInAddresses(const HostRules& rules);

  // Set aside for benchmarks, and so routed nowhere.
  static Network whole();
  const std::vector<Range>& ranges() const { return ranges_; }

  // Whether a connection there may be allowed, as far as that can be told without the name.
  bool may_lead_out(const Endpoint& endpoint) const;
  // The same for the whole run. Nothing once the range is used up.
  std::optional<Address> address_of(const std::string& name);
  // Empty for an address that was not given out.
  std::string name_at(const Address& address) const;

 private:
  const HostRules& rules_;
  std::vector<Range> ranges_;
  std::map<std::string, Address> given_;
};

}  // namespace sbx::net
