#pragma once

#include <poll.h>

#include <optional>
#include <span>
#include <vector>

#include "core/base/units.hpp"

namespace sbx {

// Works beside a running command, in the supervisor's one loop, and so must not block.
class Service {
 public:
  virtual ~Service() = default;

  virtual void started() {}
  // Adds what it waits for, and gives the longest that it may be left waiting.
  virtual std::optional<Duration> add_waits(std::vector<pollfd>& /*waits*/) { return std::nullopt; }
  // WAITS are those that it added.
  virtual void work(std::span<const pollfd> /*waits*/) {}

  // True if the signal was for it rather than for the command.
  virtual bool take_signal(int /*signal*/) { return false; }
  // A signal that it wants the command to get now, or 0.
  virtual int next_signal() { return 0; }
  // sbx is about to stop along with the command.
  virtual void pause() {}
  // SIGNAL has ended the command.
  virtual void died_of(int /*signal*/) {}
  // Once the command has ended, the loop goes on until this is true.
  virtual bool drain() { return true; }
};

using Services = std::vector<Service*>;

}  // namespace sbx
