#pragma once

#include <dirent.h>

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "core/model/policy.hpp"

// The bound on a run's private temporary directories, which holds whether or not a limit is set.
namespace sbx {

// For all of them together: a quarter of the machine's memory, or the memory limit if that is lower.
Bytes scratch_bound(const LimitPolicy& limits);
// Empty files take no space, but the kernel's memory.
std::uint64_t scratch_file_bound(const LimitPolicy& limits);

// What a run's record names when the bound is reached, unless the memory limit set it.
inline constexpr std::string_view scratch_limit_name = "temporary_files";

struct ScratchUse {
  Bytes bytes = 0;
  std::uint64_t files = 0;
};

// Of the whole file systems that DIRECTORIES lie on.
ScratchUse use_of_file_systems(const Strings& directories);

// Adds up what lies below some directories, a little at a time, so that init stays free for signals.
// Follows no links, and enters no mounts.
class DiskWalk {
 public:
  explicit DiskWalk(const Strings& directories);

  void go_on_until(std::chrono::steady_clock::time_point pause);
  bool is_finished() const { return open_.empty(); }
  const ScratchUse& use() const { return use_; }

 private:
  struct Closer {
    void operator()(DIR* directory) const { ::closedir(directory); }
  };

  void enter(int parent, const char* name);

  std::vector<std::unique_ptr<DIR, Closer>> open_;
  ScratchUse use_;
};

// What to tell of a run that was stopped at LIMIT, with the cure.
std::string limit_message(const std::string& limit);

}  // namespace sbx
