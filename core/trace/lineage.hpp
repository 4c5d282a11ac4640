#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <unordered_map>

namespace sbx {

// Which exec each process last made. Forks are not traced, so a process that has made none counts as its
// parent.
class Lineage {
 public:
  struct Descent {
    std::optional<std::int64_t> parent;
    std::int64_t born = 0;
  };

  Descent trace(pid_t pid) const;
  void note_exec(pid_t pid, const Descent& descent, std::int64_t id) { known_[pid] = {id, descent.born}; }

 private:
  struct Known {
    std::int64_t exec;
    std::int64_t born;  // tells a process from a later one with the same id
  };
  std::unordered_map<pid_t, Known> known_;
};

}  // namespace sbx
