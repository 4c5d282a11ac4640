#pragma once

#include "backends/wrapped/handover.hpp"
#include "core/process/channel.hpp"

namespace sbx {

// A helper program makes the namespaces and then runs sbx again inside them, as their init. So signals,
// limits, Landlock, the seccomp filter and the record work as they do without a helper.
//
//   sbx __init FD     inherits all that it needs; FD holds the handover
//   sbx __join WHERE  is remote, and gets it over a socket: the one with that number, or at that path
inline constexpr std::string_view inner_init_word = "__init";
inline constexpr std::string_view remote_init_word = "__join";

// In the process that is about to execute the helper. Leaves all that init needs in descriptors which stay
// open across that, the standard streams among them, and gives the command line that the helper must run.
Strings hand_over(Launch launch, const InnerRules& rules, const InheritedSignals& signals,
                  const Channel& channel, int terminal);

// Sends ALL and this process's standard streams to a remote init that has joined.
void hand_over(const Channel& init, Handover all);

// sbx's own file, which need not be visible inside. It is executed as /proc/self/fd/N.
Fd open_own_file();

// What those command lines do. Throws if sbx was started that way by anyone else.
[[noreturn]] void run_inner_init(const Strings& words);

}  // namespace sbx
