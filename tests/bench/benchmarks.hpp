#pragma once

#include "tests/bench/workbench.hpp"

namespace sbx::bench {

extern const Benchmark startup, bubblewrap, peers, inside, firejail, container, check, execs, audit,
    audit_stress, network, review, explain, mcp;

}  // namespace sbx::bench
