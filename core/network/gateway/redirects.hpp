#pragma once

#include "core/network/stand_in_addresses.hpp"
#include "core/sys/fd.hpp"

// How the sandbox's kernel hands TCP connections to the gateway. Set up in the calling thread's network.
namespace sbx::net {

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
