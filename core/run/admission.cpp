#include "core/run/admission.hpp"

#include "core/approval/approval.hpp"
#include "core/approval/grants.hpp"
#include "core/approval/prompt.hpp"
#include "core/base/digest.hpp"
#include "core/ipc/driver.hpp"
#include "core/ipc/pack.hpp"
#include "core/run/change_log.hpp"

namespace sbx {

std::string approval_key(const RunRequest& request, const Place& place, const std::string& policy_sha256) {
  return sha256_hex(pack(request.argv) +
                    pack(Strings{place.directory, place.workspace, policy_sha256, request.box,
                                 cat(static_cast<int>(request.box_mode), request.on_host ? " host" : "")}));
}

std::optional<std::string> Admission::await_approval() {
  const RunRequest& request = attempt_.request;
  const RunFacts& facts = attempt_.facts;
  const Policy& policy = attempt_.policy;
  if (!records_changes()) attempt_.policy.approval.skip_undoable = {};
  if (attempt_.verdict.decision == Decision::allow || skips_question()) return std::nullopt;
  // Nobody is asked, and no grant spent, for a run that cannot start.
  plan_->choice.sandbox->await_ready();
  if (request.approve && policy.approval.flag.value && !request.on_host) return take_answer(true, "flag");

  // The plan may hand a script to its shell in pieces.
  SandboxSpec shown = plan_->spec;
  shown.argv = request.argv;
  const std::string question =
      approval_question(attempt_.verdict, policy.env, shown, *plan_->choice.backend, plan_->choice.gaps);
  const Ask ask{facts.id, approval_key(request, facts.place, policy.sha256),
                attempt_.recorder().redacted(facts.argv), facts.place.directory,
                attempt_.recorder().redacted(question)};
  const Approval approval = seek_approval(
      Approvals(attempt_.context.caller.state_dir), policy.approval, ask, question, request.driver, [&] {
        note(cat("waiting up to ", format_duration(policy.approval.wait.value), " for ", grant_command(ask)));
        begin_waiting("approval");
      });
  if (approval.answer == Approvals::Answer::none) return why_unanswered(approval, ask);
  if (approval.answer == Approvals::Answer::called_off)
    return "it was called off while it waited for approval";
  std::optional<std::string> objection =
      take_answer(approval.answer == Approvals::Answer::granted, approval.by);
  if (!objection && !plan_) end_waiting();
  return objection;
}

bool Admission::records_changes() const {
  const auto& gaps = attempt_.facts.gaps;
  return plan_->spec.records_changes && plan_->spec.held.empty() &&
         plan_->choice.backend->abilities.confines && !contains(gaps, "exec-trace") &&
         !contains(gaps, "undo");
}

bool Admission::skips_question() {
  const Policy& policy = attempt_.policy;
  RunFacts& facts = attempt_.facts;
  if (!attempt_.is_allowed_if_undoable) return false;
  if (!policy.approval.skip_undoable.value || !can_keep_all_of(facts.place.workspace, policy.undo)) {
    note(policy.approval.skip_undoable.value
             ? "approval.skip_undoable does not apply, since the workspace holds more than undo.max_size"
             : "approval.skip_undoable does not apply, since this run's changes would not be recorded");
    return false;
  }
  facts.decision = Decision::allow;
  facts.allowed = true;
  facts.rule = "approval.skip_undoable";
  return true;
}

std::string Admission::why_unanswered(const Approval& approval, const Ask& ask) const {
  const RunRequest& request = attempt_.request;
  const ApprovalPolicy& policy = attempt_.policy.approval;
  if (!approval.fault.empty())
    return "it needs approval, and the request cannot be stored: " + approval.fault;
  if (attempt_.facts.via == "hook")
    return cat("it needs the user's approval: ask them to run ", grant_command(ask),
               " in a terminal of their own, and then run the same command again");
  if (policy.wait.value.count() != 0)
    return cat("nobody approved it within ", format_duration(policy.wait.value));
  if (policy.flag.value && !request.on_host && request.via != "mcp")
    return cat("it needs approval: add --approve if you mean it, or run it again after ", grant_command(ask));
  return cat("it needs approval", policy.prompt.value ? " at a terminal" : "", " or by ", grant_command(ask),
             ", and --approve is not honoured (", request.on_host ? "--host" : policy.flag.origin.describe(),
             ')');
}

std::optional<std::string> Admission::take_answer(bool is_yes, const std::string& by) {
  RunFacts& facts = attempt_.facts;
  attempt_.journal->record([&](RunRecorder& log) { log.approval(facts, is_yes, by); });
  if (!is_yes) return "it was not approved";
  facts.approver = by;
  facts.allowed = true;
  return std::nullopt;
}

std::optional<std::string> Admission::await_turn() {
  if (!attempt_.request.is_background) return std::nullopt;
  const std::uint64_t limit = attempt_.policy.limits.background_runs.value;
  if (place_.emplace(attempt_.context.caller.state_dir).take_turn(limit)) return std::nullopt;
  begin_waiting("turn");
  for (const InterruptibleSleep waiter(attempt_.request.driver); !place_->take_turn(limit);) {
    if (!waiter.sleep(Duration(50))) return "it was called off while it was queued";
  }
  end_waiting();
  return std::nullopt;
}

void Admission::begin_waiting(std::string_view awaited) {
  plan_.reset();
  attempt_.journal->record([&](RunRecorder& log) { log.waiting(attempt_.facts, awaited); });
  if (attempt_.request.driver != nullptr)
    attempt_.request.driver->tell(from_run::Recorded{attempt_.facts.id, false});
}

void Admission::end_waiting() {
  const std::string promised = attempt_.facts.backend;
  plan_ = plan(attempt_);
  if (attempt_.facts.backend != promised)
    throw Error(cat("backend ", promised, " has stopped working while the run waited"), "run `sbx doctor`");
}

}  // namespace sbx
