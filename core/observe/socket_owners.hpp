#pragma once

#include <chrono>

#include "core/net/tcp_table.hpp"
#include "core/observe/trail.hpp"

namespace sbx {

// Tells which of a run's programs holds a TCP connection, by a look into /proc while it does.
class SocketOwners {
 public:
  void look_for(int port, const Trail& trail);
  // Empty if it had gone by then, or could not be read.
  std::string program_at(int port) const;

 private:
  using Clock = std::chrono::steady_clock;

  static std::string find(int port, const Trail& trail);

  std::map<int, std::string> programs_;
  const Clock::time_point started_ = Clock::now();
  Clock::duration spent_{};
};

}  // namespace sbx
