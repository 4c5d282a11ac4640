#pragma once

#include <vector>

#include "core/model/policy.hpp"
#include "core/model/verdict.hpp"
#include "policy/risk/call.hpp"

namespace sbx::judging {

// Whether approval.skip_undoable applies: CALL's FINDINGS are high only since it loses files of the
// workspace.
bool may_skip_approval(const Policy& policy, const Call& call, const std::vector<Finding>& findings);

}  // namespace sbx::judging
