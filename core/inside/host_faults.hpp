#pragma once

#include "core/model/backend.hpp"

namespace sbx::native {

// The steps of set-up that depend on the host alone, and not on anything that a command could have changed.
enum class Step { user_namespace, identity, network, mounts, proc, pivot };

// Throws Unavailable, with this host's cause and cure, or Error where the fault is a passing one.
[[noreturn]] void fail(Step step, int error);

}  // namespace sbx::native
