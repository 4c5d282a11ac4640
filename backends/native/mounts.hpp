#pragma once

#include <vector>

#include "backends/common/mount_plan.hpp"
#include "core/sys/fd.hpp"

namespace sbx::native {

// Builds the planned tree in this process's own mount namespace, makes it the root, and lets go of the
// host's. LIMITS bound its private directories.
void enter_new_root(const std::vector<MountStep>& plan, const LimitPolicy& limits);

// A detached, read-only mount of the file that SOURCE refers to; closed if that fails.
Fd read_only_clone(int source);

}  // namespace sbx::native
