#pragma once

#include "core/model/sandbox_spec.hpp"

namespace sbx::native {

// In init's own mount namespace, before the root is built from it. Throws NeedsCopy if the kernel will not.
void lay_overlays(const SandboxSpec& spec);

}  // namespace sbx::native
