#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/inside/scratch.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

// Keeps the limits on the whole tree by looking at it often, from init. Resource limits would not do: they
// count each process alone, those on memory break runtimes that reserve more than they touch, and root is
// exempt from the one on processes.
//
// A cgroup stops a run between two looks. The watcher then names the limit, and goes on with its own
// counts, so a limit means the same either way, and leaving the cgroup does not shake it off.
class Watcher {
 public:
  using Clock = std::chrono::steady_clock;
  using Limit = std::optional<std::string_view>;  // as the record names it

  struct Subject {
    const LimitPolicy& limits;
    const Strings& memory_backed_directories;  // their files count as memory
    const Strings& disk_directories;
    std::function<std::vector<pid_t>()> processes;  // the caller's live descendants
    Fd cgroup;                                      // closed if there is none
  };

  explicit Watcher(Subject subject);

  // Clock::time_point::max() if there is nothing to watch.
  Clock::time_point next_look() const { return std::min(next_at_tree_, next_at_scratch_); }
  // Does what is due, and gives the limit that the run has gone over.
  Limit look();
  // Once the command has ended: the limit that the kernel held it to since the last look.
  Limit look_back(bool has_failed) const;

 private:
  Limit look_at_tree() const;
  Limit look_at_cgroup() const;
  Limit look_at_disk(const ScratchUse& in_memory);
  Limit judge_scratch(const ScratchUse& use) const;

  Subject subject_;
  Clock::time_point next_at_tree_ = Clock::time_point::max();
  Clock::time_point next_at_scratch_ = Clock::time_point::max();
  std::optional<DiskWalk> walk_;
  bool last_walk_was_over_ = false;
};

// In the command's process. Throws if it cannot.
void limit_file_size(Bytes size);

}  // namespace sbx
