#pragma once

#include <functional>
#include <set>

#include "core/model/planner.hpp"
#include "core/run/plan.hpp"

namespace sbx {

// Judges and records each program that a run starts. So that builds are not interrupted, nothing prompts,
// and one is stopped only by a deny pattern, by critical risk, or by an ask pattern that was not approved.
class ExecGate {
 public:
  // Called for an ask pattern that the command's own approval does not cover; says whether it is approved
  // now.
  using Approver = std::function<bool()>;

  // ATTEMPT's own command was allowed or approved.
  ExecGate(Attempt& attempt, Approver approver);

  // OBJECTION is the sandbox's own reason to stop it, with the cure.
  bool admit(const ExecCall& call, const std::optional<std::string>& objection);
  // The one that admit() has just seen.
  void record(const ExecCall& call);
  // Whether something has run that nobody was asked about, though the command would have needed that.
  bool has_let_high_risk_through() const { return has_let_high_risk_through_; }

 private:
  bool is_approved(const Verdict& verdict);
  void tell(const ExecCall& call, const Verdict& verdict);

  const Planner& planner_;
  const Policy& policy_;
  const Verdict& commands_verdict_;
  const RunFacts& facts_;
  RunRecorder& recorder_;
  Approver approver_;
  std::optional<Policy> nested_policy_;
  Strings approved_patterns_;
  std::set<std::string> told_;
  std::set<std::int64_t> housekeepers_;
  Verdict last_;
  bool is_last_admitted_ = true, has_let_high_risk_through_ = false;
};

}  // namespace sbx
