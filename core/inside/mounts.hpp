#pragma once

#include <functional>
#include <vector>

#include "backends/common/mount_plan.hpp"
#include "core/sys/fd.hpp"

namespace sbx::native {

// Builds a tree in this process's own mount namespace, from FIRST and then from what REST gives. Makes it the
// root, and lets go of the host's. LIMITS bound its private directories.
void enter_new_root(const std::vector<MountStep>& first, const LimitPolicy& limits,
                    const std::function<std::vector<MountStep>()>& rest);

// A detached, read-only mount of the file that SOURCE refers to; closed if that fails.
Fd read_only_clone(int source);

}  // namespace sbx::native
