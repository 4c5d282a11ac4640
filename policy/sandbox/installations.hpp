#pragma once

#include "policy/sandbox/extras.hpp"

namespace sbx {

// Shows what the programs on PATH, and the command's own, need beside themselves: their links' targets, their
// interpreters, and their installations' libraries. The directories on PATH must have been offered.
void add_installations(const Extras& extras, const SandboxSpec& spec);

}  // namespace sbx
