#pragma once

#include <cstdint>
#include <string>

#include "core/sys/fd.hpp"

namespace sbx {

// A background run's place in line, and then its turn, for as long as this lives. Each is a lock on a byte of
// the state directory's queue.lock, so the kernel gives up the place of a run that dies.
class QueuePlace {
 public:
  explicit QueuePlace(const std::string& state_dir);
  // True once nobody is ahead and fewer than LIMIT runs have their turn. 0 is no limit.
  bool take_turn(std::uint64_t limit);

 private:
  Fd file_;
  off_t ticket_ = 0;
};

}  // namespace sbx
