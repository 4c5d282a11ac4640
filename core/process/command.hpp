#pragma once

#include "core/process/channel.hpp"
#include "core/process/confinement.hpp"
#include "core/process/signals.hpp"

namespace sbx {

// Confines this process, reports it ready, and executes the command once a byte arrives on GATE.
[[noreturn]] void confine_and_exec(Confinement& confinement, const InheritedSignals& signals,
                                   const Channel& channel, int gate) noexcept;

}  // namespace sbx
