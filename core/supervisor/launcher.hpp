#pragma once

#include "core/inside/init.hpp"
#include "core/model/service.hpp"
#include "core/sys/spawn.hpp"

namespace sbx {

// How a backend starts the processes that every run has:
//
//   supervisor -> [keeper -> [helper ->]] init -> command
//
// Without a pid namespace, a keeper in a session of its own cleans up after an init that was killed along
// with the caller's process group. Functions throw when a step fails, and the command is then never started.
class Launcher {
 public:
  // What the supervisor's child gets.
  struct Inherited {
    const InheritedSignals& signals;
    const ChannelToSupervisor& supervisor;
    int terminal;  // the controlling one, or -1
  };

  explicit Launcher(Launch what = {}) : launch(std::move(what)) {}
  virtual ~Launcher() = default;

  // In the supervisor. OPTIONS keep the channel and the terminal. Starts a keeper, unless overridden.
  virtual pid_t start_child(SpawnOptions options, const Inherited& inherited);
  // Those of its own that the keeper and its child need.
  virtual std::vector<int> descriptors() const { return {}; }
  // Init waits until this has returned.
  virtual void child_started(pid_t /*child*/) {}
  // For a sandbox whose init is not started from here.
  virtual bool wants_id_of_init() const { return false; }
  virtual void init_has_id(pid_t /*init*/) {}
  // Works beside the run's own.
  virtual Service* service() { return nullptr; }

  // In the keeper's child, which becomes init or executes the helper that starts it.
  [[noreturn]] virtual void become_init(const Inherited& inherited);
  // In init, unless a helper starts that: before the command, and after it.
  virtual void set_up() {}
  virtual void amend(from_init::Finished& /*finished*/) const {}

  // In the keeper: waits for its child, ends what that leaves behind, and gives its wait status.
  virtual int await_init(pid_t child);
  // If that child has failed. Throws the reason, if it knows one.
  virtual void explain_failure(int /*wait_status*/) {}
  // False where what the helper starts may be shared with other runs, and must not be adopted.
  virtual bool owns_descendants() const { return true; }
  // Last of all.
  virtual void clean_up() {}

  Launch launch;

 private:
  [[noreturn]] void run_keeper(const std::vector<int>& kept, const Inherited& inherited) noexcept;
};

}  // namespace sbx
