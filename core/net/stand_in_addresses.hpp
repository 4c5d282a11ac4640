#pragma once

#include "core/net/host_rules.hpp"

namespace sbx::net {

// The addresses by which the command knows names. Each set of allowed ports has a range of its own, so that
// the kernel can refuse a wrong port from the address alone. One more range, in which every port leads to the
// gateway, is for names whose ports are not known at the start.
class StandInAddresses {
 public:
  struct Range {
    Ports ports;
    Network network;
    Strings names;  // in the order of their addresses
    bool is_open = false;
  };

  explicit StandInAddresses(const HostRules& rules, bool is_all_open = false);

  // Set aside for benchmarks, and so routed nowhere.
  static Network whole();
  const std::vector<Range>& ranges() const { return ranges_; }

  // Where unlisted hosts are asked about or recorded, there is only that range.
  bool is_all_open() const { return is_all_open_; }
  // Whether a connection there may be allowed, as far as that can be told without the name.
  bool may_lead_out(const Endpoint& endpoint) const;
  // The same until the name's ports change. Nothing once the range is used up.
  std::optional<Address> address_of(const std::string& name);
  // Empty for an address that was not given out.
  std::string name_at(const Address& address) const;

 private:
  const HostRules& rules_;
  bool is_all_open_;
  std::vector<Range> ranges_;
  std::map<std::string, Address> given_;
};

}  // namespace sbx::net
