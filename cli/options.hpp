#pragma once

#include <vector>

#include "cli/arguments/command.hpp"
#include "core/model/planner.hpp"
#include "core/run/pipeline.hpp"
#include "policy/sandbox/home_paths.hpp"

namespace sbx {

// The options that choose and adjust the policy.
std::vector<Option> policy_options();

// Throws for an id in sandbox.accept_gaps that no backend has.
void check_accepted_gaps(const SandboxPolicy& policy);

// Plans a command as those options say.
class PolicyPlanner final : public Planner {
 public:
  // Relative paths in the options start at POLICY_DIRECTORY, if there is one, and else where the command
  // does.
  PolicyPlanner(const Caller& caller, Arguments arguments, Strings argv, std::string policy_directory = {})
      : caller_(caller),
        arguments_(std::move(arguments)),
        argv_(std::move(argv)),
        policy_directory_(std::move(policy_directory)) {}

  bool expects_usual_sandbox() const override;
  Place find_place() const override;
  Policy load_policy(const Place& place) const override;
  AuditPolicy fallback_audit() const override;
  Verdict judge(const Policy& policy, const Place& place) const override;
  Verdict judge_exec(const ExecCall& call, const Policy& policy, const Place& place) const override;
  SandboxSpec describe_sandbox(const Policy& policy, const Place& place) const override;

 private:
  const Caller& caller_;
  Arguments arguments_;
  Strings argv_;
  std::string policy_directory_;
  // From find_place() to the next description. A run that has waited must look at the home again.
  mutable std::optional<HomePaths> home_;
};

// The options of whatever runs a command: the script, the policy's, and --approve.
std::vector<Option> command_options();
// Throws for wrong usage.
RunRequest request_from(const Arguments& arguments, const Caller& caller);

}  // namespace sbx
