#pragma once

#include "core/model/sandbox_spec.hpp"

namespace sbx::landlock {

// Without mounts, a held directory's copy cannot take its place. So the command is sent to the copy, and the
// directory itself becomes read-only.
SandboxSpec moved_to_copies(SandboxSpec spec);

}  // namespace sbx::landlock
