#include "cli/commands/doctor/checkup.hpp"

#include <sys/utsname.h>
#include <sys/wait.h>

#include "backends/common/backends.hpp"
#include "backends/common/launch.hpp"
#include "cli/options.hpp"
#include "core/base/digest.hpp"
#include "core/base/path.hpp"
#include "core/inside/scratch.hpp"
#include "core/observe/exec_tracer.hpp"
#include "core/run/choose_backend.hpp"
#include "core/supervisor/cgroup.hpp"
#include "core/sys/files.hpp"
#include "core/sys/landlock.hpp"
#include "policy/sandbox/describe.hpp"

namespace sbx {
namespace {

constexpr int probe_finished = 42;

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
    ExecTracer tracer(sandbox->take_exec_listener(), {}, [](const ExecCall&) { return true; });
    const Outcome outcome = sandbox->run({&tracer}).end.outcome;

    if (!std::holds_alternative<Exited>(outcome) || exit_code_of(outcome) != probe_finished ||
        !exists(directory / "open/file")) {
      return Error(
          cat("the probe gave no clear answer (", name_of(outcome), ", status ", exit_code_of(outcome), ')'),
          cat("check that /bin/sh works, and try `sbx run -v --backend ", backend.name(), " -- true`"));
    }
    if (backend.confines() && exists(directory / "shut/file")) {
      return Error("the probe wrote where it must not", "do not use this backend here, and report the fault");
    }
    return std::nullopt;
  } catch (const Error& fault) {
    return Error(fault.what(),
                 fault.cure().empty() ? "set TMPDIR to a directory that you may write" : fault.cure());
  }
}

namespace {

// A process that does nothing for as long as this lasts.
class IdleChild {
 public:
  IdleChild() {
    auto [ours, theirs] = Channel::make_pair();
    pid_ = ::fork();
    if (pid_ < 0) throw system_error("start a process", errno, "raise the limit on processes (ulimit -u)");
    if (pid_ == 0) {
      ours.close();
      theirs.receive();
      ::_exit(0);
    }
    leash_ = std::move(ours);
  }
  IdleChild(const IdleChild&) = delete;
  IdleChild& operator=(const IdleChild&) = delete;
  ~IdleChild() {
    leash_.close();
    retry([this] { return ::waitpid(pid_, nullptr, 0); });
  }

  pid_t pid() const { return pid_; }

 private:
  pid_t pid_;
  Channel leash_;
};

}  // namespace

LimitMethod probe_limit_method(const std::string& backend) {
  if (!backend.empty() && !takes_cgroup(backend))
    return {.why_no_cgroup =
                Error(cat("the ", backend, " backend takes no cgroup"), "use the native backend")};
  try {
    LimitPolicy limits;
    limits.memory.value = Bytes{1} << 30;
    limits.processes.value = 1;
    const std::unique_ptr<RunCgroup> cgroup = RunCgroup::make(limits);
    const IdleChild child;
    cgroup->admit(child.pid());
    return {.cgroup = cgroup->parent_path()};
  } catch (const Error& fault) {
    return {.why_no_cgroup = fault, .stops_runs = names_a_cgroup()};
  }
}

namespace {

template <typename Step>
std::optional<Error> fault_of(Step step) {
  try {
    step();
    return std::nullopt;
  } catch (const Error& fault) {
    return fault;
  }
}

void check_choice(Checkup& checkup, const SandboxSpec& spec, const Policy& policy) {
  Choice choice = choose_backend(all_backends(), spec, policy.sandbox, [] {});
  choice.sandbox->await_ready();
  checkup.chosen = choice.backend->name();
  checkup.chosen_confines = choice.backend->confines();
  checkup.passed_over = std::move(choice.passed_over);
  checkup.choice_fault = std::ranges::find(checkup.backends, checkup.chosen, &BackendHealth::name)->fault;
}

}  // namespace

Checkup check_up(const Caller& caller, const Arguments& arguments) {
  utsname system{};
  ::uname(&system);
  const PolicyPlanner planner(caller, arguments, {"true"});
  const Place place = planner.find_place();
  Checkup checkup{.kernel = system.release,
                  .landlock_abi = landlock::running_abi().version,
                  .workspace = place.workspace};

  SandboxSpec spec;
  checkup.policy_fault = fault_of([&] {
    checkup.policy = planner.load_policy(place);
    spec = planner.describe_sandbox(*checkup.policy, place);
  });
  // A broken policy must not keep the backends from being looked at.
  const Policy policy = checkup.policy_fault ? Policy() : *checkup.policy;
  if (checkup.policy_fault) spec = planner.describe_sandbox(policy, place);
  spec.home.store.clear();

  for (const Backend* backend : all_backends()) {
    checkup.backends.push_back(
        {backend->name(), probe_backend(*backend, caller, policy.sandbox), backend->gaps(spec)});
  }
  if (auto fault = fault_of([&] { check_choice(checkup, spec, policy); }))
    checkup.choice_fault = std::move(fault);
  checkup.limits = probe_limit_method(checkup.chosen);
  checkup.scratch_bound = scratch_bound(spec.limits);

  checkup.log_directory = planner.fallback_audit().dir.value;
  checkup.log_fault = fault_of([&] { checkup.log = check_log(checkup.log_directory); });
  return checkup;
}

}  // namespace sbx
