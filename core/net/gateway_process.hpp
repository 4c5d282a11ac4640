#pragma once

#include <functional>
#include <list>

#include "core/model/service.hpp"
#include "core/net/gateway_messages.hpp"
#include "core/net/gateway_plan.hpp"
#include "core/net/stand_in_addresses.hpp"

namespace sbx::net {

// Starts PROGRAM under NAME, which says what it is to be, with CHANNEL as its stdin.
pid_t start_confined_program(std::string_view program, const std::string& name, const PacketSocket& channel);

// The supervisor's side of a gateway. That is a program of its own, which sbx carries as bytes: so its
// libraries cost other runs nothing, and no input from the command is parsed where the log is written.
class GatewayProcess final : public Service {
 public:
  GatewayProcess(std::string_view program, const GatewayPlan& plan);
  ~GatewayProcess() override;

  // For a plan that opens TLS. Comes before attach().
  from_gateway::Authority await_authority() const;
  // Returns once it serves the sandbox, with what the user should know, if anything.
  std::string attach(to_gateway::Serve sandbox);

  // Must be set before it works.
  std::function<void(const from_gateway::Message&)> listener;
  // Never blocks.
  void send(to_gateway::Message message);
  const HostRules& rules() const { return rules_; }

  // For the broker. With the same plan, the gateway judges each connection again.
  bool is_serving() const { return serves_command_ && !has_ended_; }
  bool may_carry(const Endpoint& destination) const { return stand_ins_.may_lead_out(destination); }
  void carry(Fd socket, const Endpoint& destination);

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;
  bool drain() override;

 private:
  void send_waiting();

  ChannelToGateway channel_;
  // The gateway may itself be waiting to send, so nothing is sent to it without room.
  std::list<to_gateway::Message> waiting_;
  const bool serves_command_;
  HostRules rules_;
  const StandInAddresses stand_ins_;
  pid_t pid_ = -1;
  std::optional<std::chrono::steady_clock::time_point> deadline_;  // once it is told to finish
  bool has_ended_ = false;
};

}  // namespace sbx::net
