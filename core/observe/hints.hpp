#pragma once

#include "core/model/backend.hpp"

// Nothing vanishes silently: lines that say where the sandbox was in the way of what the arguments name.
namespace sbx {

// The paths in scratch directories that the arguments name.
Strings paths_to_watch(const SandboxSpec& spec);

Strings hints_after(const SandboxSpec& spec, const Completion& completion, bool protects_paths);

}  // namespace sbx
