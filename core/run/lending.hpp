#pragma once

#include "core/net/agent_process.hpp"
#include "core/net/gateway_process.hpp"
#include "core/run/attempt.hpp"

namespace sbx {

// The credentials of one plan, and the agent that some of them need.
class Lending {
 public:
  // Gives DRAFT what stands in for them, and takes their values out of it.
  Lending(Attempt& attempt, SandboxSpec& draft);

  const Credentials& credentials() const { return credentials_; }
  Service* service() { return agent_ ? &*agent_ : nullptr; }
  void record(const CredentialEvent& use);
  // What was refused, each reason once.
  const Notices& notices() const { return notices_; }

 private:
  Attempt& attempt_;
  std::optional<net::AgentProcess> agent_;
  Credentials credentials_;
  Notices notices_;
};

}  // namespace sbx
