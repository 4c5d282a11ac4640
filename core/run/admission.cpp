#include "core/run/admission.hpp"

#include "core/approval/approval.hpp"
#include "core/approval/grants.hpp"
#include "core/approval/prompt.hpp"
#include "core/base/digest.hpp"
#include "core/ipc/driver.hpp"
#include "core/ipc/pack.hpp"

namespace sbx {

std::string approval_key(const RunRequest& request, const Place& place, const std::string& policy_sha256) {
  return sha256_hex(pack(request.argv) +
                    pack(Strings{place.directory, place.workspace, policy_sha256, request.box,
                                 cat(static_cast<int>(request.holding), request.on_host ? " host" : "")}));
}

std::optional<std::string> Admission::seek_approval(const Verdict& verdict) {
  const RunRequest& request = attempt_.request;
  const ApprovalPolicy& policy = policy_.approval;
  if (verdict.decision == Decision::allow) return std::nullopt;
  // Nobody is asked, and no grant spent, for a run that cannot start.
  stage_->choice().sandbox->await_ready();
  if (request.approve && policy.flag.value && !request.on_host) return take_answer(true, "flag");
  if (Approvals(attempt_.context.caller.state_dir)
          .claim(approval_key(request, attempt_.facts.place, policy_.sha256)))
    return take_answer(true, "grant");
  const std::string question = approval_question(verdict, policy_.env, stage_->spec(), stage_->choice());
  if (policy.prompt.value) {
    RunDriver* driver = request.driver;
    const std::optional<bool> answer =
        driver != nullptr ? driver->ask(question) : ask_yes_or_no(question + "Run it? [y/N] ");
    if (answer) return take_answer(*answer, driver != nullptr ? driver->approver() : "terminal");
  }
  return seek_grant(question);
}

std::optional<std::string> Admission::seek_grant(const std::string& question) {
  const RunRequest& request = attempt_.request;
  const RunFacts& facts = attempt_.facts;
  const ApprovalPolicy& policy = policy_.approval;
  const Approvals approvals(attempt_.context.caller.state_dir);
  const Ask ask{facts.id, approval_key(request, facts.place, policy_.sha256),
                attempt_.recorder().redacted(facts.argv), facts.place.directory,
                attempt_.recorder().redacted(question)};
  Fd waiting;
  try {
    waiting = approvals.store(ask);
  } catch (const Error& failure) {
    return "it needs approval, and the request cannot be stored: " + failure.message();
  }
  const std::string grant = cat("`sbx approvals grant ", facts.id.substr(0, 8), '`');
  if (policy.wait.value.count() == 0) {
    if (policy.flag.value && !request.on_host && request.via != "mcp")
      return cat("it needs approval: add --approve if you mean it, or run it again after ", grant);
    return cat("it needs approval", policy.prompt.value ? " at a terminal" : "", " or by ", grant,
               ", and --approve is not honoured (",
               request.on_host ? "--host" : policy.flag.origin.describe(), ')');
  }
  note(cat("waiting up to ", format_duration(policy.wait.value), " for ", grant));
  begin_waiting("approval");
  const Approvals::Answer answer = approvals.await(ask, policy.wait.value, request.driver);
  if (answer == Approvals::Answer::none)
    return cat("nobody approved it within ", format_duration(policy.wait.value));
  if (answer == Approvals::Answer::called_off) return "it was called off while it waited for approval";
  std::optional<std::string> objection = take_answer(answer == Approvals::Answer::granted, "grant");
  if (!objection) end_waiting();
  return objection;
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
  const std::uint64_t limit = policy_.limits.background_runs.value;
  if (place_.emplace(attempt_.context.caller.state_dir).take_turn(limit)) return std::nullopt;
  begin_waiting("turn");
  for (const Waiter waiter(attempt_.request.driver); !place_->take_turn(limit);) {
    if (!waiter.sleep(Duration(50))) return "it was called off while it was queued";
  }
  end_waiting();
  return std::nullopt;
}

void Admission::begin_waiting(std::string_view awaited) {
  stage_.reset();
  attempt_.journal->record([&](RunRecorder& log) { log.waiting(attempt_.facts, awaited); });
  if (attempt_.request.driver != nullptr) attempt_.request.driver->tell_recorded(attempt_.facts.id, false);
}

void Admission::end_waiting() {
  const std::string promised = attempt_.facts.backend;
  stage_.emplace(attempt_, policy_);
  if (attempt_.facts.backend != promised)
    throw Error(cat("backend ", promised, " has stopped working while the run waited"), "run `sbx doctor`");
}

}  // namespace sbx
