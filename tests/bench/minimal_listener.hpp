#pragma once

#include "tests/bench/workbench.hpp"

namespace sbx::bench {

// The floor for an exec's cost: the milliseconds that ARGV takes under a seccomp listener which reads what
// sbx reads of each exec, and neither judges nor records it.
double time_under_minimal_listener(const Workbench& bench, const Strings& argv);

}  // namespace sbx::bench
