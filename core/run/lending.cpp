#include "core/run/lending.hpp"
#include "core/sys/process_traits.hpp"

#include <algorithm>

namespace sbx {

void replace_secret(SandboxSpec& draft, const std::string& value, const std::string& stand_in) {
  // A shorter value turns up in arguments by chance.
  constexpr std::size_t shortest_replaced = 8;
  if (value.size() < shortest_replaced) return;
  // Without a pid namespace, the command could read it there.
  hide_in_command_line(value);
  for (std::string& word : draft.argv) word = replace_all(word, value, stand_in);
  for (auto& [name, held] : draft.environment) held = replace_all(held, value, stand_in);
}

Lending::Lending(Attempt& attempt, SandboxSpec& draft) : attempt_(attempt) {
  if (!attempt.policy.lends_credentials()) return;
  if (attempt.policy.needs_agent()) agent_.emplace(draft);
  credentials_ = attempt.context.planner.lend_credentials(
      attempt.policy, draft, agent_ ? agent_->directory() : "", attempt.helper_answers);
  Strings values = attempt.secret_values;
  for (const Login& login : credentials_.logins)
    values.insert(values.end(),
                  {login.password, login.authorization.substr(login.authorization.rfind(' ') + 1)});
  for (const Secret& secret : credentials_.secrets) {
    draft.environment.erase(secret.name);
    draft.gateway.variables[secret.name] = secret.stand_in;
    replace_secret(draft, secret.value, secret.stand_in);
    values.push_back(secret.value);
  }
  for (const std::string& value : values) {
    attempt.recorder().learn_secret(value);
    replace_secret(draft, value, "sbx_withheld");
  }
  if (!credentials_.agent.is_needed()) agent_.reset();
  if (agent_)
    agent_->start(attempt.context.gateway_program, credentials_,
                  [this](const CredentialEvent& use) { record(use); });
}

void Lending::record(const CredentialEvent& use) {
  constexpr std::size_t most_notices = 5;
  if (passes_on && passes_on(use)) return;
  attempt_.recorder().queue_credential(attempt_.facts, use);
  if (!use.refusal.empty() && notices_.size() < most_notices &&
      std::ranges::count(notices_, use.refusal, &Notice::text) == 0)
    notices_.push_back({"refused-credential", use.refusal});
}

}  // namespace sbx
