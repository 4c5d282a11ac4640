#include "cli/commands/doctor/checkup.hpp"

#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "backends/common/backends.hpp"
#include "backends/common/launch.hpp"
#include "cli/context.hpp"
#include "cli/options.hpp"
#include "core/base/digest.hpp"
#include "core/base/path.hpp"
#include "core/broker/broker.hpp"
#include "core/inside/scratch.hpp"
#include "core/observe/tracer.hpp"
#include "core/run/change_log.hpp"
#include "core/run/choose_backend.hpp"
#include "core/run/plan.hpp"
#include "core/supervisor/cgroup.hpp"
#include "core/sys/files.hpp"
#include "core/sys/landlock.hpp"
#include "core/sys/spawn.hpp"
#include "policy/sandbox/describe.hpp"

namespace sbx {
namespace {

constexpr int probe_finished = 42;

template <typename Step>
std::optional<Error> fault_of(Step step) {
  try {
    step();
    return std::nullopt;
  } catch (const Error& fault) {
    return fault;
  }
}

// A broken policy must not keep the backends from being looked at.
struct PlannerOfDefaults final : PolicyPlanner {
  using PolicyPlanner::PolicyPlanner;
  Policy load_policy(const Place& /*place*/) const override { return {}; }
};

class ProbeDirectory {
 public:
  explicit ProbeDirectory(const Caller& caller) {
    const std::string chosen = caller.variable("TMPDIR");
    const std::string parent = chosen.starts_with('/') && is_directory(chosen) ? chosen : "/tmp";
    path_ = cat(real_path(parent).value_or(parent), "/sbx-doctor-", random_hex(6));
    for (const char* name : {"open", "shut"}) make_directories(join_path(path_, name));
  }
  ProbeDirectory(const ProbeDirectory&) = delete;
  ProbeDirectory& operator=(const ProbeDirectory&) = delete;
  ~ProbeDirectory() { remove_tree(path_); }

  std::string operator/(std::string_view name) const { return join_path(path_, name); }

 private:
  std::string path_;
};

SandboxSpec probe_spec(const ProbeDirectory& directory, const Caller& caller, const SandboxPolicy& settings) {
  Policy policy;
  policy.sandbox.image = settings.image;
  policy.sandbox.pull = settings.pull;
  policy.filesystem.home.value = HomeKind::temporary;
  policy.filesystem.read.push_back({escape_glob(directory / "shut")});
  policy.limits.timeout.value = std::chrono::seconds(10);
  const std::string script =
      cat("exec 2>/dev/null; test -d ../shut && echo x >file || exit; echo x >../shut/file; exit ",
          probe_finished);
  return describe_sandbox({"/bin/sh", "-c", script}, policy, caller, HomePaths(caller),
                          {directory / "open", directory / "open"}, {});
}

}  // namespace

std::optional<Error> probe_backend(const Backend& backend, const Caller& caller,
                                   const SandboxPolicy& settings) {
  try {
    const ProbeDirectory directory(caller);
    const SandboxSpec spec = probe_spec(directory, caller, settings);
    const std::unique_ptr<Sandbox> sandbox = backend.prepare(spec);
    sandbox->await_ready();
    Tracer tracer({}, {[](const ExecCall&) { return true; }, [](const ExecCall&) {}});
    const broker::SharedLoopback loopback;
    std::optional<broker::Broker> broker;
    if (const BrokerPlan* plan = sandbox->broker_plan()) broker.emplace(spec, *plan, loopback, nullptr);
    SeccompListener listener(sandbox->take_listener(),
                             broker ? broker->handlers(tracer, false) : tracer.handlers());
    const Outcome outcome = sandbox->run({&listener}).end.outcome;

    if (!std::holds_alternative<Exited>(outcome) || exit_code_of(outcome) != probe_finished ||
        !exists(directory / "open/file")) {
      return Error(
          cat("the probe gave no clear answer (", name_of(outcome), ", status ", exit_code_of(outcome), ')'),
          cat("check that /bin/sh works, and try `sbx run -v --backend ", backend.name, " -- true`"));
    }
    if (backend.abilities.confines && exists(directory / "shut/file")) {
      return Error("the probe wrote where it must not", "do not use this backend here, and report the fault");
    }
    return std::nullopt;
  } catch (const Error& fault) {
    return Error(fault.what(),
                 fault.cure().empty() ? "set TMPDIR to a directory that you may write" : fault.cure());
  }
}

LimitMethod probe_limit_method(const Backend* backend) {
  if (backend != nullptr && !backend->abilities.takes_cgroup)
    return {.why_no_cgroup =
                Error(cat("the ", backend->name, " backend takes no cgroup"), "use the native backend")};
  try {
    LimitPolicy limits;
    limits.memory.value = Bytes{1} << 30;
    limits.processes.value = 1;
    const std::unique_ptr<RunCgroup> cgroup = RunCgroup::make(limits);
    const pid_t idle = spawn({}, [] {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::pause();
    });
    const std::optional<Error> fault = fault_of([&] { cgroup->admit(idle); });
    ::kill(idle, SIGKILL);
    await_child(idle);
    if (fault) throw Error(*fault);
    return {.cgroup = cgroup->parent_path()};
  } catch (const Error& fault) {
    return {.why_no_cgroup = fault, .stops_runs = names_a_cgroup()};
  }
}

Checkup check_up(const Caller& caller, const Arguments& arguments) {
  utsname system{};
  ::uname(&system);
  const PlanRequest request = plan_request_from(arguments, {"true"});
  const PolicyPlanner planner(caller, request);
  const PlannerOfDefaults defaults(caller, request);
  const Place place = planner.find_place();
  Checkup checkup{.kernel = system.release,
                  .landlock_abi = landlock::running_abi().version,
                  .workspace = place.workspace};
  // A draft, for the gaps in case no plan can be finished.
  SandboxSpec spec;
  checkup.policy_fault = fault_of([&] {
    checkup.policy = planner.load_policy(place);
    spec = planner.describe_sandbox(*checkup.policy, place, false);
    choose_whether_to_record(spec, *checkup.policy, {});
  });
  if (checkup.policy_fault) spec = defaults.describe_sandbox({}, place, false);

  const Backend* chosen = nullptr;
  checkup.choice_fault = fault_of([&] {
    DryRun plan = dry_run({request.argv}, context_for(caller, checkup.policy_fault ? defaults : planner));
    spec = std::move(plan.spec);
    chosen = plan.backend;
    checkup.chosen = chosen->name;
    checkup.chosen_confines = chosen->abilities.confines;
    checkup.passed_over = std::move(plan.passed_over);
  });
  const SandboxPolicy settings = checkup.policy_fault ? SandboxPolicy() : checkup.policy->sandbox;
  for (const Backend* backend : all_backends()) {
    checkup.backends.push_back(
        {backend->name, probe_backend(*backend, caller, settings), backend->gaps(spec)});
    if (backend == chosen) checkup.choice_fault = checkup.backends.back().fault;
  }

  checkup.limits = probe_limit_method(chosen);
  checkup.scratch_bound = scratch_bound(spec.limits);

  checkup.log_directory = planner.fallback_audit().dir.value;
  checkup.log_fault = fault_of([&] { checkup.log = check_log(checkup.log_directory); });
  for (const AgentHook& agent : all_agent_hooks()) {
    if (HookHealth hook = health_of_hook(agent, caller, place); !hook.files.empty())
      checkup.hooks.push_back(std::move(hook));
  }
  return checkup;
}

}  // namespace sbx
