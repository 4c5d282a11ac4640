#pragma once

#include "core/net/request_rules.hpp"

namespace sbx::net {

// The start of a request to git-receive-pack, as gitprotocol-pack(5) describes it. The objects follow.
struct PushCommands {
  static constexpr std::size_t longest = 256 << 10;

  // Nothing while BODY holds only a part of them. Throws for what cannot be judged.
  static std::optional<PushCommands> read(std::string_view body);

  // A body that has git show a reason beside each ref. Empty if the client takes no such report.
  std::string report(const Strings& reasons) const;

  std::vector<RefUpdate> updates;
  Strings capabilities;
};

}  // namespace sbx::net
