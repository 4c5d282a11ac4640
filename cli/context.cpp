#include "cli/context.hpp"

#include "backends/common/backends.hpp"
#include "cli/gateway_program.hpp"
#include "core/net/secret.hpp"

namespace sbx {

RunContext context_for(const Caller& caller, const Planner& planner) {
  static const Backends backends = all_backends();
  return {caller, planner, backends, gateway_program(), &host_backend()};
}

std::unique_ptr<Redactor> redactor_for(const Policy& policy, const Caller& caller) {
  auto redactor = std::make_unique<Redactor>(caller.environment, policy.audit.redact);
  for (const std::string& value : net::secret_values(policy, caller.environment)) redactor->learn(value);
  return redactor;
}

}  // namespace sbx
