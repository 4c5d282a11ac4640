#pragma once

#include "core/run/choose_backend.hpp"

namespace sbx {

// Says what protection is missing: gaps once for each workspace and backend, a profile's restrictions every
// time, and an unplanned run without a sandbox every time that the command is more than a look.
void announce_gaps(const Choice& choice, const SandboxPolicy& policy, Risk risk, const Caller& caller,
                   const Place& place);

}  // namespace sbx
