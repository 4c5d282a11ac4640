#pragma once

#include "core/base/error.hpp"
#include "core/model/events.hpp"

namespace sbx::net {

// Ends a connection for what was sent on it. Without a block, the fault is the server's.
class Refusal : public Error {
 public:
  Refusal(std::optional<Block> why, const std::string& details) : Error(details), block(why) {}
  std::optional<Block> block;
};

}  // namespace sbx::net
