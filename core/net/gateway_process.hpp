#pragma once

#include <functional>

#include "core/model/service.hpp"
#include "core/net/gateway_messages.hpp"
#include "core/net/gateway_plan.hpp"

namespace sbx::net {

// Starts PROGRAM under NAME, which says what it is to be, with CHANNEL as its stdin.
pid_t start_confined_program(std::string_view program, const std::string& name, const PacketSocket& channel);

// The supervisor's side of a gateway. That is a program of its own, which sbx carries as bytes: so its
// libraries cost other runs nothing, and no input from the command is parsed where the log is written.
class GatewayProcess final : public Service {
 public:
  using CredentialListener = std::function<void(const CredentialEvent&)>;
  using Listener = std::function<void(const NetEvent&)>;

  GatewayProcess(std::string_view program, const GatewayPlan& plan, Listener listener,
                 CredentialListener on_use);
  ~GatewayProcess() override;

  // The certificate of the run's authority, for a plan with secrets. Comes before attach().
  std::string await_authority() const;
  // Returns once it serves that network namespace, with what the user should know, if anything.
  std::string attach(Fd network);

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;
  bool drain() override;

 private:
  Listener listener_;
  CredentialListener on_use_;
  ChannelToGateway channel_;
  pid_t pid_ = -1;
  std::optional<std::chrono::steady_clock::time_point> deadline_;  // once it is told to finish
  bool has_ended_ = false;
};

}  // namespace sbx::net
