#include "core/run/plan.hpp"

#include "core/base/messages.hpp"
#include "core/net/inside_files.hpp"
#include "core/observe/private_writes.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

// The caller's shell may have expanded a secret's variable, and other variables may hold the same value.
void replace_secret(SandboxSpec& draft, const std::string& value, const std::string& stand_in) {
  // A shorter value turns up in arguments by chance.
  constexpr std::size_t shortest_replaced = 8;
  if (value.size() < shortest_replaced) return;
  for (std::string& word : draft.argv) word = replace_all(word, value, stand_in);
  for (auto& [name, held] : draft.environment) held = replace_all(held, value, stand_in);
}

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
    : spec(draft_spec(attempt, may_overlay)), choice(choose_for(attempt, spec)) {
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
  SandboxSpec draft =
      attempt.context.planner.describe_sandbox(policy, attempt.facts.place, may_overlay && !request.on_host);
  draft.environment["SBX_RUN_ID"] = attempt.facts.id;
  draft.is_dry_run = request.is_dry_run;
  if (OutputTap::is_needed(policy))
    draft.streams = output.emplace(policy, attempt.facts, attempt.recorder()).relay().streams();
  draft.streams.extra = request.descriptors;
  if (request.on_host) {
    // A person approves that instead.
    draft.restrictions.clear();
    draft.network = {};
    return draft;
  }

  if (const auto rules = net::plan_gateway(policy, attempt.context.caller.environment, request.explain))
    start_gateway(attempt, *rules, draft);
  if (policy.network.mode.value == NetworkMode::off && !request.explain)
    net::direct_lookups_to_supervisor(draft);
  for (const std::string& value : attempt.secret_values) replace_secret(draft, value, "sbx_withheld");
  draft.watched = paths_to_watch(draft);
  draft.traces_files = request.explain;
  if (request.box_mode != BoxMode::none) {
    box.emplace(request, attempt.facts.id, may_overlay, draft,
                [&attempt](const BoxChange& change) { attempt.recorder().queue_box(attempt.facts, change); });
  }
  make_home_store(draft);
  return draft;
}

void Plan::start_gateway(Attempt& attempt, const net::GatewayPlan& rules, SandboxSpec& draft) {
  gateway.emplace(attempt.context.gateway_program, rules, [this, &attempt](const NetEvent& event) {
    attempt.recorder().queue_net(attempt.facts, event);
    connections.add(event);
  });
  draft.gateway.is_wanted = true;
  if (rules.serves_command) net::direct_lookups_to_gateway(draft);
  for (const net::Secret& secret : rules.secrets) {
    draft.environment.erase(secret.name);
    draft.gateway.variables[secret.name] = secret.stand_in;
    replace_secret(draft, secret.value, secret.stand_in);
  }
  if (!rules.secrets.empty()) net::trust_inside(draft, gateway->await_authority());
}

void Plan::connect_gateway() {
  Fd network = choice.sandbox->take_network();
  // The backend has declared that as a gap.
  if (!network) return gateway.reset();
  if (const std::string notice = gateway->attach(std::move(network)); !notice.empty()) note(notice);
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
