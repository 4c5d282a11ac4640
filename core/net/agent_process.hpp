#pragma once

#include <deque>

#include "core/model/sandbox_spec.hpp"
#include "core/model/service.hpp"
#include "core/net/agent_messages.hpp"
#include "core/net/gateway_process.hpp"

namespace sbx::net {

// The supervisor's side of the sandbox's ssh agent, which runs confined like the gateway. This hands it its
// connections and runs the caller's signer, and reads nothing that the command has written.
class AgentProcess final : public Service {
 public:
  using CredentialListener = std::function<void(const CredentialEvent&)>;

  // Makes the directory, which lasts as long as this.
  explicit AgentProcess(const SandboxSpec& draft);
  ~AgentProcess() override;

  const std::string& directory() const { return directory_; }
  // Returns once it is confined.
  void start(std::string_view program, const Credentials& lent, CredentialListener on_use);

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;
  bool drain() override;

 private:
  void accept_client() const;
  void take_message();
  void go_on_signing();

  std::string directory_, callers_agent_;
  std::optional<Identity> run_as_;
  HostProgram signer_;
  CredentialListener on_use_;
  Fd listener_;
  ChannelToAgent channel_;
  pid_t pid_ = -1;
  std::deque<from_agent::SignObject> to_sign_;
  std::optional<HostProcess> signing_;  // the first of those
};

// A stream socket. Closed, with errno set, on failure.
Fd connect_to_agent(const std::string& path, int flags = 0);

}  // namespace sbx::net
