#pragma once

#include "core/model/sandbox_spec.hpp"
#include "policy/tools/agents.hpp"

namespace sbx {

// The one sign-in that an agent has inside, for all workspaces. Only the keys that the table names go from
// one private home to another, and the caller's own login is never read. In the state directory:
//
//   sign-ins/AGENT.json            for each of the agent's files, those keys
//   homes/*/sign-in-AGENT.json     the same as it was last `given` to that home, and as it was `seen` there
class SignIn {
 public:
  SignIn(const tools::Agent& agent, std::string state_dir)
      : agent_(agent), state_dir_(std::move(state_dir)) {}

  // Collects what is new in any home, even of a run that goes on or was killed, and gives SPEC the result.
  // A temporary home gets none, since a token that is renewed there would be lost.
  void lend(SandboxSpec& spec) const;
  // Once the agent has ended in the home at STORE. Only then does a missing sign-in mean a sign-out.
  void take_back(const std::string& store) const;

 private:
  void collect(const std::string& store, bool has_ended) const;
  std::string shared_path() const;
  std::string record_path(const std::string& store) const;

  const tools::Agent& agent_;
  std::string state_dir_;
};

}  // namespace sbx
