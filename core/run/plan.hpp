#pragma once

#include "core/broker/loopback.hpp"
#include "core/changes/run_box.hpp"
#include "core/model/run_request.hpp"
#include "core/net/gateway_process.hpp"
#include "core/run/attempt.hpp"
#include "core/run/choose_backend.hpp"
#include "core/run/lending.hpp"
#include "core/run/output_tap.hpp"
#include "core/session/keeper.hpp"
#include "core/session/member.hpp"

namespace sbx {

// A finished spec, all that it refers to, and a viable sandbox for it. Destroying it undoes the set-up.
class Plan {
 public:
  Plan(Attempt& attempt, bool may_overlay);

  // The last step that can fail before the start.
  void connect_gateway();

  const std::unique_ptr<session::Member> member;  // for a run that has joined a session
  session::Keeper* keeper = nullptr;              // for the session's own
  std::optional<OutputTap> output;
  std::optional<Lending> lending;
  std::optional<net::GatewayProcess> gateway;
  std::optional<RunBox> box;
  const SandboxSpec spec;
  const Choice choice;
  std::optional<broker::SharedLoopback> loopback;  // for a sandbox with a broker

 private:
  SandboxSpec draft_spec(Attempt& attempt, bool may_overlay);
  void start_gateway(Attempt& attempt, const net::GatewayPlan& rules, SandboxSpec& draft);
};

// For a run, --dry-run and doctor alike, once ATTEMPT is assessed. Throws where a run would exit 125.
std::unique_ptr<Plan> plan(Attempt& attempt);

// What a run would get.
struct DryRun {
  Policy policy;
  Verdict verdict;
  SandboxSpec spec;
  const Backend* backend = nullptr;
  std::vector<Gap> gaps;
  Strings passed_over;
};

// Takes a run's own steps, up to approval and the start. Nothing is recorded.
DryRun dry_run(RunRequest request, const RunContext& context);

}  // namespace sbx
