#include "cli/context.hpp"

#include "backends/common/backends.hpp"
#include "cli/gateway_program.hpp"
#include "policy/credentials/lender.hpp"
#include "policy/session_planner.hpp"

namespace sbx {

RunContext context_for(const Caller& caller, const Planner& planner) {
  static const Backends backends = all_backends();
  return {caller, planner, backends, gateway_program(), &host_backend(), &session_planner()};
}

std::unique_ptr<Redactor> redactor_for(const Policy& policy, const Caller& caller) {
  auto redactor = std::make_unique<Redactor>(caller.environment, policy.audit.redact);
  for (const std::string& value : secret_values(policy, caller.environment)) redactor->learn(value);
  redactor->learn_given(values_of(policy.env.set));
  return redactor;
}

BoxSession open_box(const std::string& name, const Arguments& options) {
  return {name, [request = plan_request_from(options, {"true"})](const Caller& caller,
                                                                 const std::string& workspace) {
            PlanRequest there = request;
            // Where the run could write, the workspace may have been granted by a flag.
            if (!workspace.empty()) there.workspace = there.directory = workspace;
            return std::make_unique<PolicyPlanner>(caller, std::move(there));
          }};
}

}  // namespace sbx
