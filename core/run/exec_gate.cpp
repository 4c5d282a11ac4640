#include "core/run/exec_gate.hpp"

#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/changes/git/invocation.hpp"

namespace sbx {
namespace {

Policy narrowed_for_nested(Policy policy) {
  policy.commands.allow.clear();
  policy.commands.unlisted = {};
  for (const Risk risk : {Risk::low, Risk::medium, Risk::high})
    policy.risk.actions[static_cast<std::size_t>(risk)] = {Decision::allow};
  return policy;
}

}  // namespace

ExecGate::ExecGate(Attempt& attempt, Approver approver)
    : planner_(attempt.context.planner),
      policy_(attempt.policy),
      commands_verdict_(attempt.verdict),
      facts_(attempt.facts),
      recorder_(attempt.recorder()),
      approver_(std::move(approver)),
      approved_patterns_(attempt.verdict.ask_patterns) {}

bool ExecGate::admit(const ExecCall& call, const std::optional<std::string>& objection) {
  if (call.id == 1 || call.argv.empty()) {
    if (call.id > 1 && told_.insert("").second)
      warn("a process here cannot be read, so what it starts is recorded without its name, and not judged");
    last_ = {call.id == 1 ? commands_verdict_.risk : Risk::medium, Decision::allow};
  } else {
    if (!nested_policy_) nested_policy_ = narrowed_for_nested(policy_);
    last_ = planner_.judge_exec(call, *nested_policy_, facts_.place);
  }
  is_last_admitted_ =
      last_.decision == Decision::allow || (last_.decision == Decision::ask && is_approved(last_));
  if (is_last_admitted_ && objection) {
    last_.ruling = {"sandbox.git", *objection};
    is_last_admitted_ = false;
  }
  if (!is_last_admitted_) tell(call, last_);
  // Git's housekeeping expires reflogs and prunes by itself.
  const std::string subcommand = git::Invocation(call).subcommand;
  if (subcommand == "gc" || subcommand == "maintenance") housekeepers_.insert(call.id);
  const bool is_housekeeping = !subcommand.empty() && housekeepers_.contains(call.parent.value_or(0));
  if (is_last_admitted_ && !is_housekeeping && last_.risk >= Risk::high &&
      commands_verdict_.risk < Risk::high)
    has_let_high_risk_through_ = true;
  return is_last_admitted_;
}

void ExecGate::record(const ExecCall& call) {
  recorder_.queue_exec(facts_, call, last_.risk, is_last_admitted_ ? nullptr : &last_.ruling);
}

bool ExecGate::is_approved(const Verdict& verdict) {
  const bool critical_asks = policy_.risk.action_for(Risk::critical).value != Decision::allow;
  if (verdict.risk == Risk::critical && critical_asks && commands_verdict_.risk != Risk::critical)
    return false;
  const auto is_covered = [this](const std::string& pattern) {
    return contains(approved_patterns_, pattern);
  };
  if (std::ranges::all_of(verdict.ask_patterns, is_covered)) return true;
  if (!approver_()) return false;
  approved_patterns_.insert(approved_patterns_.end(), verdict.ask_patterns.begin(),
                            verdict.ask_patterns.end());
  return true;
}

// Once for each rule and program: a search along PATH goes on after EACCES, and scripts loop.
void ExecGate::tell(const ExecCall& call, const Verdict& verdict) {
  constexpr std::size_t most_lines = 20;
  const Ruling& ruling = verdict.ruling;
  if (told_.size() > most_lines || !told_.insert(cat(ruling.reason, '\0', call.argv[0])).second) return;
  Strings argv = call.argv;
  if (base_name(call.file) != base_name(argv[0])) argv[0] = call.file;
  const std::string source = ruling.key.empty() ? ""
                                                : cat("; ", ruling.key, " (", ruling.origin.describe(),
                                                      verdict.decision == Decision::ask
                                                          ? ") wants an approval that this run does not have"
                                                          : ") denies it");
  warn(cat("stopped ", shell_join(recorder_.redacted(argv)).substr(0, 300), " (", ruling.rule,
           "): ", recorder_.redacted(ruling.reason), source));
}

}  // namespace sbx
