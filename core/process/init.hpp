#pragma once

#include "core/process/channel.hpp"
#include "core/process/confinement.hpp"
#include "core/process/signals.hpp"

namespace sbx {

// Both expect all signals to be blocked. TERMINAL is the controlling terminal, or -1.
[[noreturn]] void run_init(Confinement& confinement, const InheritedSignals& signals, const Channel& channel,
                           int terminal) noexcept;
[[noreturn]] void run_keeper(Confinement& confinement, const InheritedSignals& signals,
                             const Channel& channel, int terminal) noexcept;

}  // namespace sbx
