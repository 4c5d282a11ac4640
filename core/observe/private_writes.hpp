#pragma once

#include "core/model/sandbox_spec.hpp"

namespace sbx {

// No write vanishes: what went to a private directory that only looks like the host's is named.

WatchList paths_to_watch(const SandboxSpec& spec);
// Those of WRITTEN that the command will have taken for the host's. The rest are temporary files and tools'
// own.
Strings writes_meant_for_host(Strings written, const SandboxSpec& spec, const ExecTrail& trail);
// PATHS are some of those.
Notice notice_of_writes(const Strings& paths, const SandboxSpec& spec);

}  // namespace sbx
