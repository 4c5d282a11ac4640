#pragma once

#include "core/model/caller.hpp"
#include "core/model/policy.hpp"
#include "core/model/verdict.hpp"

namespace sbx {

// Judges a command as text: it runs nothing and opens no file.
Verdict judge(const Strings& argv, const Policy& policy, const Caller& caller, const Place& place);

// The same for a bash script, which takes the highest level and the severest decision of its parts.
// One beyond the limits of size or nesting is denied by no setting, so its Ruling::key is empty.
Verdict judge_script(std::string_view script, const Policy& policy, const Caller& caller, const Place& place);

}  // namespace sbx
