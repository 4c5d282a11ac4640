#pragma once

#include "core/ipc/channel.hpp"
#include "core/model/launch.hpp"
#include "core/model/leftovers.hpp"

// Between the supervisor and init, each in the order in which they are first said.
namespace sbx {

namespace to_init {

// The supervisor's part of the set-up is done.
struct Proceed {
  Fd cgroup;
  auto fields() { return std::tie(cgroup); }
};
// The start is recorded. The command's process reads this one.
struct Start {
  bool takes_terminal = false;
};
struct Signal {
  int number = 0;
  bool was_for_group = false;
};
// To the command's own process group.
struct GiveTerminal {};

using Message = std::variant<Proceed, NativePlan, Start, Signal, GiveTerminal>;

}  // namespace to_init

namespace from_init {

// No step is left that could make the backend Unavailable.
struct Viable {
  Fd network_namespace, lookups, mount_namespace;
  auto fields() { return std::tie(network_namespace, lookups, mount_namespace); }
};
// From the command's process, once it is confined.
struct Ready {
  Fd seccomp_listener;
  auto fields() { return std::tie(seccomp_listener); }
};
struct ExecFailed {
  int error = 0;  // ENOEXEC for a file whose interpreter is missing
};
struct Stopped {
  int signal = 0;
  bool leads_own_group = false;
};
struct Continued {};
struct TimedOut {};
struct LimitHit {
  std::string limit;
  auto fields() { return std::tie(limit); }
};
struct Finished {
  int wait_status = 0;
  Usage usage;
  // As in Completion.
  Leftovers left;
  std::vector<std::optional<std::string>> git_configs;
  auto fields() { return std::tie(wait_status, usage, left, git_configs); }
};

using Message =
    std::variant<SetUpFailed, Viable, Ready, ExecFailed, Stopped, Continued, TimedOut, LimitHit, Finished>;

}  // namespace from_init

using ChannelToInit = Channel<from_init::Message, to_init::Message>;
using ChannelToSupervisor = ChannelToInit::Peer;

}  // namespace sbx
