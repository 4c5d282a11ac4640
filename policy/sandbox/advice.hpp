#pragma once

#include "core/model/sandbox_spec.hpp"
#include "policy/sandbox/git_paths.hpp"

namespace sbx {

// For those of INPUTS that SPEC does not show.
void add_caveats(SandboxSpec& spec, const std::vector<GitInput>& inputs);

// What the table of tools says stands in the way of the programs in TRAIL.
Notices advice_for(const SandboxSpec& spec, const Caller& caller, const ExecTrail& trail, bool has_failed);

}  // namespace sbx
