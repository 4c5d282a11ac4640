#include "policy/risk/risk_rules.hpp"

#include "policy/config/profiles.hpp"

namespace sbx::judging {

void apply_risk_rules(const Policy& policy, const Call& call, const Matcher& matches,
                      std::vector<Finding>& findings) {
  const Risk built_in = std::ranges::max_element(findings, {}, &Finding::level)->level;
  const RiskRule* highest = nullptr;
  std::vector<std::string_view> lowered;
  for (const RiskRule& rule : policy.risk.rules) {
    if (!matches(rule.match)) continue;
    if (highest == nullptr || rule.level > highest->level) highest = &rule;
    if (rule.level < built_in && built_in != Risk::critical && !rule.only_raises)
      std::ranges::copy(hazards_named_by(rule.match, call), std::back_inserter(lowered));
  }
  if (highest == nullptr) return;
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.level > highest->level && contains(lowered, finding.rule) &&
           config::held_action(policy, finding.level) <= config::held_action(policy, highest->level);
  });
  std::string reason =
      highest->reason.empty() ? cat("matches the rule \"", highest->match, '"') : highest->reason;
  findings.insert(findings.begin(), {"risk.rule", highest->level, std::move(reason)});
}

}  // namespace sbx::judging
