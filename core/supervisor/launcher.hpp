#pragma once

#include <sys/types.h>

#include <functional>

#include "core/ipc/channel.hpp"
#include "core/model/sandbox_spec.hpp"
#include "core/model/service.hpp"
#include "core/sys/signals.hpp"

namespace sbx {

struct Launch {
  Strings argv;
  Environment environment;
  std::string directory;
  LimitPolicy limits;
  Streams streams;
  Strings watched;
  // One on each file system of the sandbox that is kept in memory.
  Strings memory_backed_directories;
  // Takes the command out of the caller's process group, which it could otherwise signal.
  bool own_session = false;
  // Private temporary directories on a disk, as init sees them. It holds them to scratch_bound().
  Strings disk_directories;
  // Whether the supervisor puts the command into a cgroup, where there are limits and one is delegated.
  bool takes_cgroup = false;
  // Init is not in the caller's process group, and is told which signals were sent to that.
  bool is_remote = false;
  // For a helper that may hang: how long it gets to set the sandbox up. None is no bound.
  std::optional<Duration> patience;
  // Init sends the supervisor its network namespace, for a gateway.
  bool lends_network = false;

  // Those that init needs.
  auto fields() {
    return std::tie(argv, environment, directory, limits.timeout.value, limits.cpu_time.value,
                    limits.memory.value, limits.file_size.value, limits.processes.value, streams.standard,
                    streams.has_own_terminal, watched, memory_backed_directories, own_session,
                    disk_directories, is_remote, lends_network);
  }
};

// What a backend adds to the processes that every run has:
//
//   supervisor -> [keeper -> [helper ->]] init -> command
//
// Init reaps, forwards signals, keeps the time and ends the tree. Without a pid namespace, a keeper in a
// session of its own cleans up after an init that was killed along with the caller's process group.
// Functions throw when a step fails, and the command is then never started.
class Confinement {
 public:
  virtual ~Confinement() = default;

  virtual const Launch& launch() const = 0;

  // In the supervisor. Like fork(2), but the child is the first process of a pid namespace. Not called,
  // and a keeper used, unless has_pid_namespace().
  virtual bool has_pid_namespace() const { return false; }
  virtual pid_t fork_into_namespaces() { return -1; }
  virtual void adopt(pid_t /*init*/) {}

  // In the keeper's child. A backend whose helper starts init executes that, and does not return.
  virtual void exec_helper(const InheritedSignals& /*signals*/, const Channel& /*channel*/,
                           int /*terminal*/) {}
  // In the supervisor, beside the run's own.
  virtual Service* service() { return nullptr; }

  // In the keeper: waits for that child, ends what it leaves behind, and gives its wait status.
  virtual int outlast(pid_t child);

  // In the keeper, if that child has failed. Throws the reason, if it knows one.
  virtual void explain_failure(int /*wait_status*/) {}

  // In init, which AWAIT_ADOPTION holds until adopt() has returned.
  virtual void set_up(const std::function<void()>& await_adoption) { await_adoption(); }
  // In the command's process, just before it is ready. Gives the listener for its execs, if there is one.
  virtual Fd confine() { return {}; }
  // The same, if files are traced: later, since the process itself may then name no more of them.
  virtual Fd watch_files() { return {}; }
  // In init, once the command and all its descendants have ended.
  virtual void after_command(const Channel& /*supervisor*/) {}
  // In the keeper. False where what the helper starts may be shared with other runs, and must not be adopted.
  virtual bool owns_descendants() const { return true; }

  // In the keeper, last of all.
  virtual void clean_up() {}
};

}  // namespace sbx
