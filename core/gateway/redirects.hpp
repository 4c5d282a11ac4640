#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "core/net/stand_in_addresses.hpp"
#include "core/sys/fd.hpp"

namespace sbx::net {

template <typename Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Requests to the kernel, as netlink(7) lays them out.
class NetlinkBatch {
 public:
  using Content = std::function<void()>;

  // ATTRIBUTES calls the functions below.
  void request(
      int type, int flags, std::string_view header, const Content& attributes = [] {});
  void bytes(int type, std::string_view value);
  void text(int type, const std::string& value) { bytes(type, {value.c_str(), value.size() + 1}); }
  void big_endian(int type, std::uint32_t value);
  void nested(int type, const Content& attributes);

  // Gives 0, or the first error.
  int send(int socket) const;

 private:
  std::string buffer_;
};

// How the sandbox's kernel hands TCP connections to the gateway. Set up in the calling thread's network.

// Without capabilities, the command can listen on neither.
inline constexpr int closed_port = 1, gateway_port = 2;

// The sandbox's address besides its loopback, without which getaddrinfo(3) takes it to be offline (RFC 7600).
Address own_address();

// Makes every address local, so that no packet is left waiting for an answer.
void claim_all_addresses();

// Sends what the rules may allow to gateway_port, and other TCP that is not meant for the sandbox itself to
// closed_port. Gives a descriptor to keep, which is closed if the kernel has no nftables NAT.
Fd redirect_connections(const HostRules& rules, const StandInAddresses& stand_ins);

// Where a connection that was accepted inside was headed.
Endpoint original_destination(int socket);

}  // namespace sbx::net
