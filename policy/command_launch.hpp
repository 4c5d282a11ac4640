#pragma once

#include "core/model/sandbox_spec.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// The last touches to a run's own SPEC, in a session or not. A script goes to its shell in pieces if it is
// longer than Linux lets one argument be, or if a hook wants its last directory. The record keeps it as it
// was.
void prepare_launch(SandboxSpec& spec, const Caller& caller);

}  // namespace sbx
