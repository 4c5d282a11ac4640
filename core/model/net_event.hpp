#pragma once

#include <array>
#include <optional>
#include <string>
#include <tuple>

#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace sbx {

// Why a connection or a lookup was refused.
enum class Block { not_allowed, denied, private_address, other_host, malformed, overloaded };

constexpr std::string_view name_of(Block block) {
  return std::array<std::string_view, 6>{"not-allowed", "denied",    "private-address",
                                         "other-host",  "malformed", "overloaded"}[static_cast<std::size_t>(
      block)];
}

// A connection that has ended, or a refused lookup.
struct NetEvent {
  std::string host;
  int port = 0;  // none for a lookup
  std::optional<Block> block;
  std::string address;       // that it was connected to, or refused for
  std::string missing_rule;  // the entry of network.allow that would have let it through
  std::string error;         // what went wrong with one that was allowed; for a blocked one, the details
  Strings secrets;           // the names of those put into its requests
  bool is_inbound = false;   // to a published port
  Bytes sent = 0;            // by the command
  Bytes received = 0;
  Duration lasted{};

  auto fields() {
    return std::tie(host, port, block, address, missing_rule, error, secrets, is_inbound, sent, received,
                    lasted);
  }
};

}  // namespace sbx
