#pragma once

#include "core/ipc/channel.hpp"
#include "core/supervisor/launcher.hpp"
#include "core/sys/signals.hpp"

namespace sbx {

// Both expect all signals to be blocked. TERMINAL is the controlling terminal, or -1.
[[noreturn]] void run_init(Confinement& confinement, const InheritedSignals& signals, const Channel& channel,
                           int terminal) noexcept;
[[noreturn]] void run_keeper(Confinement& confinement, const InheritedSignals& signals,
                             const Channel& channel, int terminal) noexcept;

}  // namespace sbx
