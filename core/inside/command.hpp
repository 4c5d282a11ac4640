#pragma once

#include "core/ipc/init_messages.hpp"
#include "core/sys/signals.hpp"

namespace sbx {

// Starts a process that confines itself, reports that it is ready, and executes the command when the
// supervisor says so. It borrows this process's memory, so this returns only once it has executed or ended.
pid_t spawn_command(const Launch& launch, const InheritedSignals& signals,
                    const ChannelToSupervisor& supervisor);

}  // namespace sbx
