#pragma once

#include "core/model/caller.hpp"
#include "core/model/policy.hpp"
#include "core/model/verdict.hpp"

namespace sbx {

// Judges a command as text: it runs nothing and opens no file.
Verdict judge(const Strings& argv, const Policy& policy, const Caller& caller, const Place& place);

}  // namespace sbx
