#pragma once

#include <optional>
#include <vector>

#include "cli/arguments/command.hpp"
#include "cli/commands/doctor/limit_method.hpp"
#include "core/audit/log_state.hpp"
#include "core/model/backend.hpp"

namespace sbx {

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

  bool is_healthy() const {
    return chosen_confines && !choice_fault && !policy_fault && !log_fault && !limits.stops_runs;
  }
};

Checkup check_up(const Caller& caller, const Arguments& arguments);

}  // namespace sbx
