#pragma once

#include "core/net/agent_process.hpp"
#include "core/net/gateway_process.hpp"
#include "core/run/attempt.hpp"

namespace sbx {

// The caller's shell may have expanded a secret's variable, and other variables may hold the same value.
void replace_secret(SandboxSpec& draft, const std::string& value, const std::string& stand_in);

// The credentials of one plan, and the agent that some of them need.
class Lending {
 public:
  // Gives DRAFT what stands in for them, and takes their values out of it.
  Lending(Attempt& attempt, SandboxSpec& draft);
  // For a run whose session has them.
  explicit Lending(Attempt& attempt) : attempt_(attempt) {}

  const Credentials& credentials() const { return credentials_; }
  Service* service() { return agent_ ? &*agent_ : nullptr; }
  void record(const CredentialEvent& use);
  // If it gives true, the use is another run's to record.
  std::function<bool(const CredentialEvent&)> passes_on;
  // What was refused, each reason once.
  const Notices& notices() const { return notices_; }

 private:
  Attempt& attempt_;
  std::optional<net::AgentProcess> agent_;
  Credentials credentials_;
  Notices notices_;
};

}  // namespace sbx
