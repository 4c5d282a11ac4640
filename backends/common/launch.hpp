#pragma once

#include "core/supervisor/launcher.hpp"
#include "core/sys/landlock.hpp"
#include "core/sys/seccomp.hpp"
#include "core/sys/streams.hpp"

namespace sbx {

// The launch that SPEC describes, for a backend to adjust.
Launch launch_for(const SandboxSpec& spec, std::string_view backend);

// Only where the network namespace belongs to a user namespace of the caller's.
bool can_have_gateway(std::string_view backend);

// Not where a helper has cgroups of its own, or starts the command from a daemon.
bool takes_cgroup(std::string_view backend);

// For a backend that cannot lay overlays.
void insist_on_copies(const SandboxSpec& spec);

// The path by which a stream's file can be reached now.
std::optional<std::string> path_of_stream(int stream);
// That of the terminal among STREAMS, or nothing.
std::string terminal_on(const Streams& streams);

// Throws where a standard stream would give the command a way around its view of the files.
void check_standard_streams();

// A pipe belongs to its maker, and another user could not open it again as /dev/stdout.
void hand_pipes_to(const Identity& user);

// The command shares the caller's process group, as it would under env(1), and Landlock keeps its signals
// from the other members. An older kernel cannot: there it gets a session of its own or, since that would
// cost it the terminal, loses kill(0).
inline void shield_callers_group(landlock::Abi abi, Launch& launch, FilterOptions& shut) {
  if (abi.scopes_signals() || launch.streams.has_own_terminal) return;
  shut.signals_to_own_group = static_cast<bool>(open_controlling_terminal());
  launch.own_session = !shut.signals_to_own_group;
}

}  // namespace sbx
