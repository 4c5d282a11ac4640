#pragma once

#include "core/model/policy.hpp"
#include "core/model/verdict.hpp"
#include "policy/risk/pattern.hpp"

namespace sbx::judging {

// The highest [[risk.rule]] that MATCHES sets the level, as far as a rule may lower the FINDINGS above it.
void apply_risk_rules(const Policy& policy, const Call& call, const Matcher& matches,
                      std::vector<Finding>& findings);

}  // namespace sbx::judging
