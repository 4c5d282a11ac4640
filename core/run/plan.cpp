#include "core/run/plan.hpp"

#include "core/base/messages.hpp"
#include "core/net/inside_files.hpp"
#include "core/observe/private_writes.hpp"
#include "core/run/change_log.hpp"
#include "core/run/session.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

void make_home_store(SandboxSpec& draft) {
  try {
    if (!draft.home.store.empty() && !draft.is_dry_run) make_directories(draft.home.store);
  } catch (const Error& failure) {
    draft.notices.push_back(cat("the private home is temporary this time: ", failure.message()));
    draft.home.store.clear();
  }
}

Choice choose_for(Attempt& attempt, const SandboxSpec& spec) {
  const auto open_log = [&] {
    if (!spec.is_dry_run) attempt.journal->record([](RunRecorder& log) { log.open(); });
  };
  const RunContext& context = attempt.context;
  if (attempt.request.on_host) return choose_backend({context.host}, spec, {}, open_log);
  return choose_backend(context.backends, spec, attempt.policy.sandbox, open_log,
                        std::move(attempt.head_start));
}

}  // namespace

Plan::Plan(Attempt& attempt, bool may_overlay)
    : member(may_overlay ? join_session(attempt) : nullptr),
      spec(draft_spec(attempt, may_overlay)),
      choice(member ? choice_in_session(attempt, *member, spec) : choose_for(attempt, spec)) {
  RunFacts& facts = attempt.facts;
  facts.backend = choice.backend->name;
  facts.gaps.clear();
  for (const Gap& gap : choice.gaps) facts.gaps.emplace_back(gap.id);
  trace(cat("backend ", facts.backend, ", workspace ",
            facts.place.workspace.empty() ? "none" : facts.place.workspace));
}

SandboxSpec Plan::draft_spec(Attempt& attempt, bool may_overlay) {
  const RunRequest& request = attempt.request;
  const Policy& policy = attempt.policy;
  SandboxSpec draft = member ? spec_in_session(attempt, *member)
                             : attempt.context.planner.describe_sandbox(policy, attempt.facts.place,
                                                                        may_overlay && !request.on_host);
  draft.environment["SBX_RUN_ID"] = attempt.facts.id;
  draft.is_dry_run = request.is_dry_run;
  // In a session, what is left running must not hold the caller's streams.
  if (member || OutputTap::is_needed(policy))
    draft.streams = output.emplace(policy, attempt.facts, attempt.recorder()).relay().streams();
  draft.streams.extra = request.descriptors;
  if (request.on_host) {
    // A person approves that instead.
    draft.restrictions.clear();
    draft.network = {};
    return draft;
  }

  if (member) {
    lending.emplace(attempt);
    choose_whether_to_record(draft, policy, attempt.verdict);
    return draft;
  }
  if (request.keeps_session) make_room_for_spawner(draft, request);
  const Credentials& lent = lending.emplace(attempt, draft).credentials();
  if (const auto rules = net::plan_gateway(policy, lent, attempt.context.caller.environment, request.explain))
    start_gateway(attempt, *rules, draft);
  if (policy.network.mode.value == NetworkMode::off && !request.explain)
    net::direct_lookups_to_supervisor(draft);
  draft.watched = paths_to_watch(draft);
  draft.traces_files = request.explain;
  choose_whether_to_record(draft, policy, attempt.verdict);
  if (request.box_mode != BoxMode::none) {
    box.emplace(request, attempt.facts.id, may_overlay, draft,
                [&attempt](const BoxChange& change) { attempt.recorder().queue_box(attempt.facts, change); });
  }
  make_home_store(draft);
  return draft;
}

void Plan::start_gateway(Attempt& attempt, const net::GatewayPlan& rules, SandboxSpec& draft) {
  gateway.emplace(attempt.context.gateway_program, rules);
  draft.gateway.is_wanted = true;
  if (rules.serves_command) net::direct_lookups_to_gateway(draft);
  if (!rules.opens_tls()) return;
  const net::from_gateway::Authority authority = gateway->await_authority();
  net::trust_inside(draft, authority.certificate);
  if (!authority.java_store.empty()) net::replace_java_trust_store(draft, authority.java_store);
}

void Plan::connect_gateway() {
  net::to_gateway::Serve sandbox{choice.sandbox->take_network()};
  if (choice.sandbox->broker_plan() != nullptr) {
    sandbox.lookups = loopback.emplace().lookups();
    sandbox.aliases = {loopback->alias_for(AF_INET), loopback->alias_for(AF_INET6)};
  }
  // The backend has declared that as a gap.
  if (!gateway || (!sandbox.network_namespace && !loopback)) return gateway.reset();
  if (const std::string notice = gateway->attach(std::move(sandbox)); !notice.empty()) note(notice);
}

std::unique_ptr<Plan> plan(Attempt& attempt) {
  try {
    return std::make_unique<Plan>(attempt, true);
  } catch (const NoOverlay& reason) {
    trace(cat("going without overlays: ", reason.what()));
  }
  try {
    return std::make_unique<Plan>(attempt, false);
  } catch (const NoOverlay& reason) {
    throw Error(cat("filesystem.overlay cannot be kept: ", reason.what()),
                "under native, name a directory with no mount and none of sbx's state in it; else use --read "
                "or --write");
  }
}

DryRun dry_run(RunRequest request, const RunContext& context) {
  request.is_dry_run = true;
  Attempt attempt(request, context);
  attempt.assess();
  const std::unique_ptr<Plan> planned = plan(attempt);
  planned->connect_gateway();
  const Choice& choice = planned->choice;
  choice.sandbox->await_ready();
  return {attempt.policy, attempt.verdict, planned->spec, choice.backend, choice.gaps, choice.passed_over};
}

}  // namespace sbx
