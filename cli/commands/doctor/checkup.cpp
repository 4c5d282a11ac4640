#include "cli/commands/doctor/checkup.hpp"

#include <sys/utsname.h>

#include "backends/common/landlock_abi.hpp"
#include "backends/registry.hpp"
#include "cli/commands/doctor/probe.hpp"
#include "cli/planner.hpp"
#include "core/limits/scratch.hpp"
#include "core/run/choose_backend.hpp"

namespace sbx {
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
