#pragma once

#include "core/model/events.hpp"
#include "core/model/policy.hpp"
#include "core/model/verdict.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// Judges a command as text: it runs nothing and opens no file, though it may ask whether one exists.
Verdict judge(const Strings& argv, const Policy& policy, const Caller& caller, const Place& place);

// The same for a bash script, which takes the highest level and the severest decision of its parts.
// One beyond the limits of size or nesting is denied by no setting, so its Ruling::key is empty.
Verdict judge_script(std::string_view script, const Policy& policy, const Caller& caller, const Place& place);

// Judges a program that a run starts. Its arguments are final, so nothing in them is a wildcard, and shell
// text among them is not opened: what that really runs will come here in turn.
Verdict judge_exec(const ExecCall& call, const Policy& policy, const Caller& caller, const Place& place);

}  // namespace sbx
