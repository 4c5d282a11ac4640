#include "core/run/attempt.hpp"

#include "core/base/messages.hpp"

namespace sbx {
namespace {

Verdict for_host(Verdict verdict, const Setting<bool>& host_commands) {
  if (verdict.decision == Decision::deny) return verdict;
  verdict.decision = host_commands.value ? Decision::ask : Decision::deny;
  verdict.ruling = {"sandbox.host_commands", "it would run outside any sandbox", "sandbox.host_commands",
                    host_commands.origin};
  return verdict;
}

}  // namespace

Attempt::Attempt(const RunRequest& asked, const RunContext& given)
    : request(asked),
      context(given),
      facts{.id = new_run_id(),
            .name = asked.name,
            .session = asked.session,
            .started = std::chrono::system_clock::now(),
            .user = user_name(given.caller.uid),
            .via = asked.via == "cli" && !given.caller.variable("SBX_HOOK").empty() ? "hook" : asked.via,
            .argv = asked.argv,
            .options = asked.options,
            .tags = asked.tags,
            .attempt = asked.attempt,
            .first_attempt = asked.first_attempt} {}

void Attempt::assess() {
  facts.place = context.planner.find_place();
  policy = context.planner.load_policy(facts.place);
  facts.policy_sha256 = policy.sha256;
  if (Duration& timeout = policy.limits.timeout.value; request.longest.count() > 0)
    timeout = timeout.count() > 0 ? std::min(timeout, request.longest) : request.longest;
  journal.emplace(policy.audit, context.caller);
  secret_values = context.planner.secret_values(policy);
  recorder().learn_given(values_of(policy.env.set), request.argv);
  for (const std::string& value : secret_values) recorder().learn_secret(value);

  verdict = request.file_action.empty()
                ? context.planner.judge(policy, facts.place)
                : Verdict{request.file_action == "read" ? Risk::low : Risk::medium, Decision::allow};
  // Only a plan tells whether the changes will be recorded, so until then the question stands.
  if (verdict.decision == Decision::allow && verdict.risk == Risk::high &&
      policy.approval.skip_undoable.value) {
    Policy asking = policy;
    asking.approval.skip_undoable = {};
    verdict = context.planner.judge(asking, facts.place);
    is_allowed_if_undoable = verdict.decision == Decision::ask;
  }
  if (request.on_host) verdict = for_host(std::move(verdict), policy.sandbox.host_commands);
  facts.risk = verdict.risk;
  facts.decision = verdict.decision;
  facts.allowed = verdict.decision == Decision::allow;
  if (!facts.allowed) facts.rule = verdict.ruling.rule;
  trace(cat("run ", facts.id, ": ", name_of(verdict.risk), " risk, ", name_of(verdict.decision)));
}

}  // namespace sbx
