#pragma once

#include <functional>

#include "core/ipc/init_messages.hpp"
#include "core/sys/signals.hpp"

namespace sbx {

// The first process of a sandbox. It reaps, forwards signals, keeps the time and the limits, and ends the
// tree. All signals must be blocked.
class Init {
 public:
  // What a backend has init do, in order. If a step throws, the command is never started.
  using Steps = std::function<from_init::Finished(Init&)>;

  // TERMINAL is the controlling terminal, or -1.
  Init(const InheritedSignals& signals, const ChannelToSupervisor& supervisor, int terminal)
      : signals_(signals), supervisor_(supervisor), terminal_(terminal) {}

  [[noreturn]] void run(const Steps& steps) noexcept;

  // Returns once the supervisor has written the user namespace's id maps, without which no file can be made.
  void await_supervisor();
  // Ends this process if the supervisor has gone, or has no more use for it.
  template <typename Message>
  Message await() const {
    std::optional<Message> message = supervisor_.receive_only<Message>();
    if (!message) ::_exit(exit_code::cannot_start);
    return std::move(*message);
  }
  // Returns when the command and all its descendants have ended.
  from_init::Finished run_command(const Launch& launch, Fd lookups = {});

 private:
  const InheritedSignals& signals_;
  const ChannelToSupervisor& supervisor_;
  int terminal_;
  Fd cgroup_;
};

}  // namespace sbx
