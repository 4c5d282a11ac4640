#pragma once

#include "core/ipc/init_messages.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

// Makes the supervisor and its command look like one job to the caller's shell. All signals must be blocked.
class JobControl {
 public:
  JobControl();

  // The controlling terminal, or -1.
  int terminal() const { return terminal_.get(); }

  // Then the command can lead a group that has the terminal, as it would have without sbx. Shells need that
  // to name their group. In a pipeline or a script, it shares the terminal with the others in the caller's.
  bool is_whole_foreground_job() const;

  // Stops as the command has, and returns when either goes on.
  void follow_stop(const from_init::Stopped& stop, const ChannelToInit& init, bool has_own_terminal) const;

  // A shell inside cannot hand the terminal back, since it cannot name a group outside.
  void reclaim_terminal() const;

 private:
  bool is_in_foreground() const;

  Fd terminal_;
};

}  // namespace sbx
