#pragma once

#include "cli/arguments/command.hpp"
#include "core/model/run_request.hpp"
#include "policy/planner.hpp"

// The options that several commands share, and the requests that they stand for.
namespace sbx {

// Those that choose and adjust the policy.
std::vector<Option> policy_options();
// Those, and the ones that give a command.
std::vector<Option> command_options();

// Each throws for wrong usage.
RunRequest request_from(const Arguments& arguments, const Caller& caller);
PlanRequest plan_request_from(const Arguments& arguments, Strings argv = {});

}  // namespace sbx
