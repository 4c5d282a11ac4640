#pragma once

#include "backends/common/mounted_view.hpp"
#include "core/process/channel.hpp"
#include "core/process/signals.hpp"

// A helper program makes the namespaces and then runs sbx again inside them, as their init. So signals,
// limits, Landlock, the seccomp filter and the record work as they do without a helper.
namespace sbx {

inline constexpr std::string_view inner_init_word = "__init";

// In the process that is about to execute the helper. Leaves all that init needs in descriptors which stay
// open across that, the standard streams among them, and gives the command line that the helper must run.
Strings hand_over(Launch launch, const InnerRules& rules, const InheritedSignals& signals,
                  const Channel& channel, int terminal);

// What that command line does. Throws if sbx was started that way by anyone else.
[[noreturn]] void run_inner_init(const Strings& arguments);

}  // namespace sbx
