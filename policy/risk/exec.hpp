#pragma once

#include "core/model/caller.hpp"
#include "core/model/exec.hpp"
#include "core/model/policy.hpp"
#include "core/model/verdict.hpp"

namespace sbx {

// Judges a program that a run starts. Its arguments are final, so nothing in them is a wildcard, and shell
// text among them is not opened: what that really runs will come here in turn.
Verdict judge_exec(const ExecCall& call, const Policy& policy, const Caller& caller, const Place& place);

}  // namespace sbx
