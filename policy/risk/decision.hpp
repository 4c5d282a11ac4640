#pragma once

#include "core/model/policy.hpp"
#include "core/model/verdict.hpp"
#include "policy/risk/pattern.hpp"

namespace sbx::judging {

// The highest [[risk.rule]] that MATCHES sets the level, as far as a rule may lower the FINDINGS above it.
void apply_risk_rules(const Policy& policy, const Call& call, const Matcher& matches,
                      std::vector<Finding>& findings);

using Pattern = Setting<std::string>;

// Where one command stands with the policy. A pattern is null if none of its list matches.
struct Standing {
  const Finding& worst;
  const Pattern* deny = nullptr;
  const Pattern* ask = nullptr;
  const Pattern* allow = nullptr;
  bool needs_listing = true;
};

struct Decided {
  Decision decision = Decision::allow;
  Risk level = Risk::low;
  Ruling ruling;
};

Decided decide(const Standing& standing, const Policy& policy);

}  // namespace sbx::judging
