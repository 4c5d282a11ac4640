#pragma once

#include "core/base/text.hpp"

namespace sbx::session {

// A session's own command: `sbx __session N`, with a socket at descriptor N. It starts an init for each run,
// so that all share one Landlock domain and one seccomp listener.
//
// It is confined like any command, and no more trusted. Whoever takes it over can upset the runs of this
// session, as any process of theirs can.
inline constexpr std::string_view spawner_word = "__session";

[[noreturn]] void run_spawner(const Strings& words);

}  // namespace sbx::session
