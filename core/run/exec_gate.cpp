#include "core/run/exec_gate.hpp"

#include <algorithm>
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/changes/git/invocation.hpp"
#include "core/run/change_log.hpp"

namespace sbx {
namespace {

Policy narrowed_for_nested(Policy policy) {
  policy.commands.allow.clear();
  policy.commands.unlisted = {};
  for (const Risk risk : {Risk::low, Risk::medium, Risk::high})
    policy.risk.actions[static_cast<std::size_t>(risk)] = {Decision::allow};
  return policy;
}

// With the allow patterns, which may lift what risk.high says.
Policy narrowed_to_high_risk(const Policy& policy) {
  Policy narrowed = narrowed_for_nested(policy);
  narrowed.commands.allow = policy.commands.allow;
  narrowed.risk.actions[static_cast<std::size_t>(Risk::high)] = policy.risk.action_for(Risk::high);
  return narrowed;
}

// As for `xargs rm -r`: the program that it starts is judged in its turn, with the paths.
bool is_settled_later(const Finding& finding) { return finding.rule == "delete.unknown"; }

}  // namespace

ExecGate::ExecGate(Attempt& attempt, Approver approver)
    : planner_(attempt.context.planner),
      policy_(attempt.policy),
      commands_verdict_(attempt.verdict),
      facts_(attempt.facts),
      recorder_(attempt.recorder()),
      approver_(std::move(approver)),
      asks_elsewhere_(attempt.policy.profile.value == "agent"),
      questions_(attempt),
      approved_patterns_(attempt.verdict.ask_patterns) {}

// Git expires reflogs, resets and cleans as steps of its other commands. A push is never one; that is an
// alias.
bool ExecGate::is_gits_own(const ExecCall& call) const {
  return gits_.contains(call.parent.value_or(0)) &&
         !contains(std::array{"", "push"}, git::Invocation(call).subcommand);
}

Verdict ExecGate::judge(const ExecCall& call) {
  if (call.id == 1) return {commands_verdict_.risk, Decision::allow};
  if (call.argv.empty()) {
    if (told_.insert("").second)
      warn("a process here cannot be read, so what it starts is recorded without its name, and not judged");
    return {Risk::medium, Decision::allow};
  }
  if (!nested_policy_) nested_policy_ = narrowed_for_nested(policy_);
  Verdict verdict = planner_.judge_exec(call, *nested_policy_, facts_.place);
  if (verdict.decision == Decision::deny || !has_open_risk(call, verdict)) return verdict;
  if (!high_risk_policy_) high_risk_policy_ = narrowed_to_high_risk(policy_);
  verdict = planner_.judge_exec(call, *high_risk_policy_, facts_.place);
  if (verdict.ruling.key == "approval.skip_undoable" &&
      !can_keep_all_of(facts_.place.workspace, policy_.undo)) {
    high_risk_policy_->approval.skip_undoable = {};
    verdict = planner_.judge_exec(call, *high_risk_policy_, facts_.place);
  }
  // The judge lets a nested program of high risk through, but tells which setting has the say.
  if (verdict.ruling.key == "risk.high")
    verdict.decision = std::max(verdict.decision, policy_.risk.action_for(Risk::high).value);
  return verdict;
}

std::optional<bool> ExecGate::decide(const ExecCall& call, const std::optional<std::string>& objection) {
  const Verdict* waiting = questions_.verdict_for(call.id);
  last_ = waiting != nullptr ? *waiting : judge(call);
  const bool asks = last_.decision == Decision::ask;
  ExecQuestions::Answer answer{last_.decision == Decision::allow ||
                               (asks && waiting == nullptr && is_approved(call, last_))};
  const bool is_asked_about = asks && asks_elsewhere_ && !answer.is_yes && !objection;
  if (is_asked_about) {
    std::optional<ExecQuestions::Answer> given = questions_.ask(call, last_);
    if (!given) return std::nullopt;
    answer = std::move(*given);
  }
  if (objection && (answer.is_yes || (asks && asks_elsewhere_))) last_.ruling = {"sandbox.git", *objection};
  is_last_admitted_ = answer.is_yes && !objection;
  is_last_admitted_ ? note_admitted(call, is_asked_about) : tell(call, last_, answer.why_not);
  return is_last_admitted_;
}

void ExecGate::note_admitted(const ExecCall& call, bool was_asked_about) {
  if (const auto above = granted_.find(call.parent.value_or(0)); above != granted_.end())
    granted_[call.id] = above->second;
  if (was_asked_about) {
    Granted both = granted_above(call);
    both.findings.insert(both.findings.end(), last_.findings.begin(), last_.findings.end());
    both.patterns.insert(both.patterns.end(), last_.ask_patterns.begin(), last_.ask_patterns.end());
    granted_[call.id] = std::make_shared<const Granted>(std::move(both));
  }
  if (!git::Invocation(call).subcommand.empty()) gits_.insert(call.id);
  if (last_.risk >= Risk::high && commands_verdict_.risk < Risk::high && !granted_.contains(call.id) &&
      !is_gits_own(call))
    has_let_high_risk_through_ = true;
}

void ExecGate::record(const ExecCall& call) {
  recorder_.queue_exec(facts_, call, last_.risk, is_last_admitted_ ? nullptr : &last_.ruling);
}

const ExecGate::Granted& ExecGate::granted_above(const ExecCall& call) const {
  static const Granted nothing;
  const auto found = granted_.find(call.parent.value_or(0));
  return found != granted_.end() ? *found->second : nothing;
}

bool ExecGate::needs_answer(const ExecCall& call, const Finding& finding) const {
  const auto covers_it = [&finding](const Finding& approved) {
    return approved.level >= finding.level && approved.rule == finding.rule &&
           approved.reason == finding.reason;
  };
  return finding.level >= Risk::high && !is_settled_later(finding) &&
         std::ranges::none_of(commands_verdict_.findings, covers_it) &&
         std::ranges::none_of(granted_above(call).findings, covers_it);
}

bool ExecGate::has_open_risk(const ExecCall& call, const Verdict& verdict) const {
  return asks_elsewhere_ && !is_gits_own(call) &&
         std::ranges::any_of(verdict.findings, [&](const Finding& one) { return needs_answer(call, one); });
}

bool ExecGate::is_approved(const ExecCall& call, const Verdict& verdict) {
  if (has_open_risk(call, verdict)) return false;
  const bool critical_asks = policy_.risk.action_for(Risk::critical).value != Decision::allow;
  const Granted& granted = granted_above(call);
  if (verdict.risk == Risk::critical && critical_asks && commands_verdict_.risk != Risk::critical &&
      std::ranges::count(granted.findings, Risk::critical, &Finding::level) == 0)
    return false;
  const auto is_covered = [&](const std::string& pattern) {
    return contains(approved_patterns_, pattern) || contains(granted.patterns, pattern);
  };
  if (std::ranges::all_of(verdict.ask_patterns, is_covered)) return true;
  if (!approver_()) return false;
  approved_patterns_.insert(approved_patterns_.end(), verdict.ask_patterns.begin(),
                            verdict.ask_patterns.end());
  return true;
}

// Once for each rule and program: a search along PATH goes on after EACCES, and scripts loop.
void ExecGate::tell(const ExecCall& call, const Verdict& verdict, const std::string& why_not) {
  constexpr std::size_t most_lines = 20;
  const Ruling& ruling = verdict.ruling;
  // A line with a request's id is the only way to learn that.
  if ((told_.size() > most_lines && why_not.empty()) ||
      !told_.insert(cat(ruling.reason, '\0', call.argv[0], why_not)).second)
    return;
  Strings argv = call.argv;
  if (base_name(call.file) != base_name(argv[0])) argv[0] = call.file;
  const std::string source =
      !why_not.empty() ? "; " + why_not
      : ruling.key.empty()
          ? ""
          : cat("; ", ruling.key, " (", ruling.origin.describe(),
                verdict.decision == Decision::ask ? ") wants an approval that this run does not have"
                                                  : ") denies it");
  warn(cat("stopped ", shell_join(recorder_.redacted(argv)).substr(0, 300), " (", ruling.rule,
           "): ", recorder_.redacted(ruling.reason), source));
}

}  // namespace sbx
