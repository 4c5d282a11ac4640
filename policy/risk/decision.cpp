#include "policy/risk/decision.hpp"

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

namespace {

Decided by_pattern(Decision decision, const Pattern& pattern, Risk level) {
  const std::string key = cat("commands.", name_of(decision));
  return {
      decision,
      level,
      {key, cat("matches the ", name_of(decision), " pattern \"", pattern.value, '"'), key, pattern.origin}};
}

Decided by_action(const Finding& worst, const Setting<Decision>& action) {
  return {action.value,
          worst.level,
          {worst.rule, worst.reason, cat("risk.", name_of(worst.level)), action.origin}};
}

Decided as_unlisted(Risk level, const Policy& policy) {
  const Setting<Unlisted>& unlisted = policy.commands.unlisted;
  return {unlisted.value == Unlisted::deny ? Decision::deny : Decision::ask,
          level,
          {"commands.unlisted", "matches no allow pattern", "commands.unlisted", unlisted.origin}};
}

bool is_untrusted(const Origin& origin, const Policy& policy) {
  return origin.layer == Layer::workspace_file &&
         std::any_of(policy.files.begin(), policy.files.end(), [](const PolicyFile& file) {
           return file.layer == Layer::workspace_file && !file.trusted;
         });
}

// An untrusted file may add ask patterns, which must not turn a refusal into a question.
bool may_lift(const Pattern& pattern, const Origin& setting, const Policy& policy) {
  if (setting.layer == Layer::system_file && pattern.origin.layer != Layer::system_file) return false;
  return !is_untrusted(pattern.origin, policy);
}

}  // namespace

Decided decide(const Standing& standing, const Policy& policy) {
  const Risk level = standing.worst.level;
  if (standing.deny != nullptr) return by_pattern(Decision::deny, *standing.deny, level);

  const auto lifted = [&](const Origin& setting) {
    return (standing.ask != nullptr && may_lift(*standing.ask, setting, policy)) ||
           (standing.allow != nullptr && may_lift(*standing.allow, setting, policy));
  };
  std::optional<Decided> result;
  const auto consider = [&result](Decided other) {
    if (!result || other.decision > result->decision) result = std::move(other);
  };
  if (standing.ask != nullptr) {
    consider(by_pattern(Decision::ask, *standing.ask, level));
  } else if (standing.allow != nullptr) {
    consider(by_pattern(Decision::allow, *standing.allow, level));
  }
  const Setting<Decision>& action = policy.risk.action_for(level);
  if (level == Risk::critical || !lifted(action.origin)) {
    consider(by_action(standing.worst, action));
  } else if (const Decision held = config::held_action(policy, level); held != Decision::allow) {
    consider(by_action(standing.worst, {held, {Layer::profile, policy.profile.value}}));
  }
  const Setting<Unlisted>& unlisted = policy.commands.unlisted;
  const bool goes_by_risk =
      unlisted.value == Unlisted::risk || (unlisted.value == Unlisted::ask_unless_low && level == Risk::low);
  if (standing.needs_listing && !goes_by_risk && !lifted(unlisted.origin)) {
    consider(as_unlisted(level, policy));
  }
  return result ? std::move(*result) : by_action(standing.worst, action);
}

}  // namespace sbx::judging
