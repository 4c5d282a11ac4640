#pragma once

#include "core/net/address.hpp"

// As much of RFC 1035 as a server needs that gives out one IPv4 address for a name.
namespace sbx::net::dns {

inline constexpr int port = 53;
inline constexpr std::size_t type_a = 1, type_ptr = 12;

struct Query {
  std::string name;  // normal, but not necessarily a host name
  std::size_t type = 0;
  std::string packet;  // up to the end of the question
};

enum class Status { ok = 0, failure = 2, no_such_name = 3 };

// Nothing unless PACKET is a standard query with one question.
std::optional<Query> parse_query(std::string_view packet);
// ADDRESS goes in only if an A record was asked for.
std::string answer(const Query& query, Status status, const std::optional<Address>& address = std::nullopt);

}  // namespace sbx::net::dns
