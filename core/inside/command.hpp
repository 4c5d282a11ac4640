#pragma once

#include "core/ipc/channel.hpp"
#include "core/supervisor/launcher.hpp"
#include "core/sys/signals.hpp"

namespace sbx {

// Starts a process that confines itself, reports that it is ready, and executes the command when the
// supervisor says so. It borrows this process's memory, so this returns only once it has executed or ended.
pid_t spawn_command(Confinement& confinement, const InheritedSignals& signals, const Channel& channel);

}  // namespace sbx
