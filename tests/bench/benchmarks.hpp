#pragma once

#include "tests/bench/workbench.hpp"

namespace sbx::bench {

extern const Benchmark startup, bubblewrap, peers, inside, firejail, container, check, execs, audit,
    audit_stress, network, requests, review, explain, mcp, hook, undo_start, undo_build, undo_install, undo,
    eintr, landlock, landlock_network, session, scale;

}  // namespace sbx::bench
