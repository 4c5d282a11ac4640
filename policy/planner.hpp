#pragma once

#include "core/model/planner.hpp"
#include "policy/config/load.hpp"
#include "policy/sandbox/home_paths.hpp"

namespace sbx {

struct PlanRequest {
  Strings argv;
  bool is_script = false;  // so the last word is one, for a shell
  // As they were given. Paths start at the current directory.
  std::optional<std::string> directory, workspace, policy_file, profile;
  std::vector<FlagSetting> flags;
  // Where relative paths in the flags start, if not where the command does.
  std::string flags_directory;
  bool is_shell = false;  // for a person to type into
};

// Throws for an id in sandbox.accept_gaps that no backend has.
void check_accepted_gaps(const SandboxPolicy& policy);

class PolicyPlanner : public Planner {
 public:
  PolicyPlanner(const Caller& caller, PlanRequest request) : caller_(caller), request_(std::move(request)) {}

  bool expects_default_sandbox() const override;
  Place find_place() const override;
  Policy load_policy(const Place& place) const override;
  AuditPolicy fallback_audit() const override;
  Verdict judge(const Policy& policy, const Place& place) const override;
  Verdict judge_exec(const ExecCall& call, const Policy& policy, const Place& place) const override;
  SandboxSpec describe_sandbox(const Policy& policy, const Place& place, bool may_overlay) const override;
  Credentials lend_credentials(const Policy& policy, SandboxSpec& draft, const std::string& agent_directory,
                               HelperAnswers& answers) const override;
  Strings secret_values(const Policy& policy) const override;
  Notices advise(const SandboxSpec& spec, const ExecTrail& trail, bool has_failed) const override;

 private:
  const Caller& caller_;
  PlanRequest request_;
  // From find_place() to the next description. A run that has waited must look at the home again.
  mutable std::optional<HomePaths> home_;
};

}  // namespace sbx
