#include "core/run/session_keeper.hpp"

#include <fcntl.h>

#include "core/base/messages.hpp"
#include "core/run/execution.hpp"
#include "core/sys/process_traits.hpp"
#include "core/sys/signals.hpp"
#include "core/sys/spawn.hpp"

namespace sbx {
namespace {

session::SharedSandbox describe_for_members(const Attempt& attempt, const Plan& plan,
                                            const Environment& keys) {
  const SandboxSpec& spec = plan.spec;
  const BrokerPlan* brokered = plan.choice.sandbox->broker_plan();
  session::SharedSandbox shared{.keys = keys,
                                .backend = attempt.facts.backend,
                                .files = spec.files,
                                .home = spec.home,
                                .patterns = spec.guarded.patterns,
                                .run_as = spec.run_as,
                                .host_temp_dir = spec.host_temp_dir,
                                .credentials = spec.credentials,
                                .out_of_reach = spec.out_of_reach,
                                .notices = spec.notices,
                                .stand_ins = spec.gateway.variables,
                                .is_traced = !contains(attempt.facts.gaps, "exec-trace"),
                                .has_config_copies = brokered != nullptr
                                                         ? brokered->guards_files
                                                         : !contains(attempt.facts.gaps, "metadata")};
  for (StandInFile& file : shared.files.stand_ins) file.content.clear();
  for (const Gap& gap : plan.choice.gaps) shared.gaps.push_back({std::string(gap.id), gap.request});
  for (const Caveat& one : spec.caveats)
    shared.caveats.push_back({std::string(one.commands), one.notice, one.needs_failure});
  SandboxSpec first{.place = spec.place, .files = shared.files, .home = spec.home};
  attempt.context.sessions->complete(first, attempt.policy, attempt.context.caller);
  shared.first_variables = std::move(first.environment);
  return shared;
}

std::string reason_for(const Outcome& outcome) {
  const auto* hit = std::get_if<LimitHit>(&outcome);
  return hit != nullptr ? cat("it went over its limit on ", hit->limit) : "its processes were killed";
}

// Returns when the session has ended.
void keep(const Attempt& first, const session::Directory& directory, Fd lock,
          session::ChannelToMember& starter) {
  auto [spawner, spawners_end] = session::ChannelToSpawner::make_pair();
  ::fcntl(spawners_end.fd(), F_SETFD, 0);
  const std::string& name = first.request.session;
  const RunRequest request{.argv = {"sbx", "session", name},
                           .session = name,
                           .keeps_session = true,
                           .via = "session",
                           .options = first.request.options,
                           .descriptors = {spawners_end.fd()}};
  Attempt attempt(request, first.context);
  attempt.facts.place = first.facts.place;
  attempt.facts.policy_sha256 = first.policy.sha256;
  attempt.facts.risk = Risk::low;
  attempt.facts.decision = Decision::allow;
  attempt.facts.allowed = true;
  attempt.verdict = {Risk::low, Decision::allow};
  attempt.secret_values = first.secret_values;
  Policy& policy = attempt.policy = first.policy;
  const Environment keys = first.context.sessions->sandbox_keys(policy);
  policy.limits.timeout = {};
  policy.limits.output = {};
  policy.audit.record = {};
  attempt.journal.emplace(policy.audit, first.context.caller);

  std::unique_ptr<Plan> planned = plan(attempt);
  if (!planned->choice.backend->abilities.hosts_sessions)
    throw Unavailable(cat("backend ", attempt.facts.backend, " has no sessions"));
  spawners_end.close();
  planned->connect_gateway();
  planned->choice.sandbox->await_ready();
  const auto started = std::chrono::duration_cast<Duration>(attempt.facts.started.time_since_epoch());
  session::Keeper keeper(directory, spawner.release(),
                         {{name, attempt.facts.place.workspace, attempt.facts.id, attempt.facts.backend,
                           ::getpid(), started.count()},
                          pack(describe_for_members(attempt, *planned, keys)),
                          policy.limits.session_idle.value,
                          planned->gateway.has_value()});
  planned->keeper = &keeper;
  attempt.journal->record([&](RunRecorder& log) { log.started_within(attempt.facts, 0); });
  starter.send(session::from_keeper::Listening{});
  starter.close();
  lock.reset();
  set_message_sink([&keeper](const std::string& text) { keeper.tell(Notice{"session", text}); });
  set_process_title("sbx-session");
  std::ignore = ::chdir("/");

  RunEnd end;
  {
    Execution execution(attempt, *planned);
    end = execution.inspect(execution.run());
  }
  set_message_sink([](const std::string&) {});
  planned.reset();
  keeper.close(reason_for(end.outcome));
  if (keeper.was_told_to_end()) end.outcome = Exited{0};
  attempt.journal->record([&](RunRecorder& log) { log.ended(attempt.facts, end); });
  attempt.recorder().close();
}

}  // namespace

void start_keeper(const Attempt& first, const session::Directory& directory, const Fd& lock) {
  const std::string& wanted = first.policy.sandbox.backend.value;
  const auto named = std::ranges::find(first.context.backends, wanted, &Backend::name);
  if (named != first.context.backends.end() && !(*named)->abilities.hosts_sessions)
    throw Unavailable(cat("backend ", wanted, " has no sessions"));

  auto ends = session::ChannelToKeeper::make_pair();
  const SpawnOptions apart{{-1, -1, -1}, {ends.second.fd(), lock.get()}, true};
  // A grandchild, since agents end a call by killing all that stems from it.
  await_child(spawn(apart, [&] {
    spawn(apart, [&] {
      for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
      unblock_signals();
      set_message_sink([](const std::string&) {});
      try {
        keep(first, directory, Fd(lock.get()), ends.second);
      } catch (const std::exception& failure) {
        fail_set_up(ends.second, failure);
      }
    });
  }));
  ends.second.close();
  await_step<session::from_keeper::Listening>(ends.first, "the session's keeper");
}

}  // namespace sbx
