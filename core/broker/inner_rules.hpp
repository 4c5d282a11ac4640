#pragma once

#include <sys/resource.h>
#include "core/broker/run_state.hpp"

namespace sbx::broker {

// The supervisor is not bound by Landlock rules that a process of the run gives itself, so it must do nothing
// for that process which they might forbid.
//
// Such a process is marked by a lower hard limit on file locks: Linux enforces none, yet passes it on to
// every descendant, and lets nobody raise it.
class InnerRules {
 public:
  explicit InnerRules(RunState& run) : run_(run) {}

  // Answers Landlock's calls.
  void handle(Notification& call);
  bool bind(pid_t thread) const;

 private:
  RunState& run_;
  std::optional<rlim_t> mark_;
};

}  // namespace sbx::broker
