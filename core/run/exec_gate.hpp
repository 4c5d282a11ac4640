#pragma once

#include <functional>
#include <set>

#include <map>
#include <memory>
#include "core/model/planner.hpp"
#include "core/run/exec_questions.hpp"
#include "core/run/plan.hpp"

namespace sbx {

// Judges and records each program that a run starts. So that builds are not interrupted, nothing prompts,
// and one is stopped only by a deny pattern, by critical risk, or by an ask pattern that was not approved.
// Under the agent profile high risk counts too, and what needs approval can get it from elsewhere.
class ExecGate {
 public:
  // Called for an ask pattern that the command's own approval does not cover; says whether it is approved
  // now.
  using Approver = std::function<bool()>;

  // ATTEMPT's own command was allowed or approved.
  ExecGate(Attempt& attempt, Approver approver);

  // OBJECTION is the sandbox's own reason to stop it, with the cure. Gives nothing while the exec must wait
  // for an answer: ask again with the same call.
  std::optional<bool> decide(const ExecCall& call, const std::optional<std::string>& objection);
  // The one that has just been decided.
  void record(const ExecCall& call);
  // Whether something has run that nobody was asked about, though the command would have needed that.
  bool has_let_high_risk_through() const { return has_let_high_risk_through_; }

 private:
  // What grants have covered for a program, and so for all that it starts.
  struct Granted {
    std::vector<Finding> findings;
    Strings patterns;
  };

  Verdict judge(const ExecCall& call);
  bool is_gits_own(const ExecCall& call) const;
  const Granted& granted_above(const ExecCall& call) const;
  bool needs_answer(const ExecCall& call, const Finding& finding) const;
  // Whether it has a grave finding that counts here, and that no approval covers.
  bool has_open_risk(const ExecCall& call, const Verdict& verdict) const;
  bool is_approved(const ExecCall& call, const Verdict& verdict);
  void note_admitted(const ExecCall& call, bool was_asked_about);
  void tell(const ExecCall& call, const Verdict& verdict, const std::string& why_not);

  const Planner& planner_;
  const Policy& policy_;
  const Verdict& commands_verdict_;
  const RunFacts& facts_;
  RunRecorder& recorder_;
  Approver approver_;
  const bool asks_elsewhere_;
  ExecQuestions questions_;
  std::optional<Policy> nested_policy_, high_risk_policy_;
  Strings approved_patterns_;
  std::set<std::string> told_;
  std::set<std::int64_t> gits_;
  std::map<std::int64_t, std::shared_ptr<const Granted>> granted_;  // by exec
  Verdict last_;
  bool is_last_admitted_ = true, has_let_high_risk_through_ = false;
};

}  // namespace sbx
