#pragma once

#include <sys/types.h>

#include <vector>

// The descendants of this process, which is the init of a pid namespace or a child subreaper.
namespace sbx {

class ProcessTree {
 public:
  explicit ProcessTree(bool is_whole_namespace) : is_whole_namespace_(is_whole_namespace) {}

  std::vector<pid_t> members() const;
  void signal_all(int signal) const;
  // Returns when all are dead and reaped.
  void kill_and_reap() const;

 private:
  // Only for the init of the sandbox's own namespace does "every process" mean these and no others.
  bool is_whole_namespace_;
};

// Orphans among its descendants then become its children.
void become_subreaper();

}  // namespace sbx
