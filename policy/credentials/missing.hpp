#pragma once

#include "core/model/sandbox_spec.hpp"

namespace sbx {

// For a run that has failed: the flags that would lend it a login which it went without.
Notices advice_on_credentials(const SandboxSpec& spec, const Caller& caller, const ExecTrail& trail);

}  // namespace sbx
