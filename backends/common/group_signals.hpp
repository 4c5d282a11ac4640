#pragma once

#include "backends/common/landlock_abi.hpp"
#include "backends/common/seccomp.hpp"
#include "core/process/confinement.hpp"
#include "core/process/streams.hpp"

namespace sbx {

// The command shares the caller's process group, as it would under env(1), and Landlock keeps its signals
// from the other members. An older kernel cannot: there it gets a session of its own or, since that would
// cost it the terminal, loses kill(0).
inline void shield_callers_group(landlock::Abi abi, Launch& launch, FilterOptions& shut) {
  if (abi.scopes_signals() || launch.streams.has_own_terminal) return;
  shut.signals_to_own_group = static_cast<bool>(open_controlling_terminal());
  launch.own_session = !shut.signals_to_own_group;
}

}  // namespace sbx
