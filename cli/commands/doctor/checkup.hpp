#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments/command.hpp"
#include "cli/commands/hook/hook_health.hpp"
#include "core/audit/log_writer.hpp"
#include "core/base/error.hpp"
#include "core/model/backend.hpp"

namespace sbx {

// Runs a real command in BACKEND, which makes a write that must succeed beside one that must fail, and
// looks at both files from outside. Gives the fault, if there is one; an unclear answer is a fault.
std::optional<Error> probe_backend(const Backend& backend, const Caller& caller,
                                   const SandboxPolicy& settings);

// How a run's limits on memory, processes and CPU time would be kept.
struct LimitMethod {
  std::string cgroup;  // the delegated one; empty if there is only the watcher
  std::optional<Error> why_no_cgroup;
  bool stops_runs = false;  // since $SBX_CGROUP is of no use
};

// Makes a cgroup as a run would, and moves a process into it. BACKEND is empty if none was chosen.
LimitMethod probe_limit_method(const Backend* backend);

struct BackendHealth {
  std::string_view name;
  std::optional<Error> fault;
  std::vector<Gap> gaps;
};

// What `sbx doctor` finds, for this directory and these options.
struct Checkup {
  std::string kernel;
  int landlock_abi = 0;
  std::string workspace;

  std::vector<BackendHealth> backends;
  std::string chosen;  // empty if no run could start
  bool chosen_confines = false;
  Strings passed_over;
  std::optional<Error> choice_fault;

  LimitMethod limits;
  Bytes scratch_bound = 0;

  std::optional<Policy> policy;
  std::optional<Error> policy_fault;

  std::string log_directory;
  std::optional<LogState> log;
  std::optional<Error> log_fault;
  std::vector<HookHealth> hooks;  // those that are installed

  bool is_healthy() const {
    return chosen_confines && !choice_fault && !policy_fault && !log_fault && !limits.stops_runs &&
           std::ranges::all_of(hooks, [](const HookHealth& hook) { return hook.problems.empty(); });
  }
};

Checkup check_up(const Caller& caller, const Arguments& arguments);

}  // namespace sbx
