#pragma once

#include <sys/stat.h>

#include "core/model/launch.hpp"
#include "core/model/notice.hpp"
#include "core/observe/listener.hpp"

namespace sbx::broker {

using FileId = std::pair<dev_t, ino_t>;
inline FileId id_of(const struct stat& status) { return {status.st_dev, status.st_ino}; }

// A path by which this process reaches what FILE is open on, whatever has become of its name.
inline std::string path_through(const Fd& file) { return cat("/proc/self/fd/", file.get()); }

// What all parts of the broker know of the run, and where they leave what the user should hear.
struct RunState {
  // Whether PID is the command or stems from it.
  bool includes(pid_t pid) const;

  // Whatever the command's status.
  void say(const Notice& notice) { add(notices, notice); }
  // Programs try these things as a matter of course.
  void say_after_failure(const Notice& notice) { add(notices_after_failure, notice); }
  void refuse_unreadable(Notification& call);

  const SandboxSpec& spec;
  const BrokerPlan& plan;
  pid_t init = 0;
  Notices notices, notices_after_failure;
  bool has_lacked_route = false;

 private:
  static void add(Notices& list, const Notice& notice);
};

}  // namespace sbx::broker
