#pragma once

#include "core/approval/allowlist_control.hpp"
#include "core/approval/grants.hpp"
#include "core/net/gateway_process.hpp"
#include "core/run/attempt.hpp"

namespace sbx {

// The two ways in which a live allowlist grows: a yes to the gateway's question, and `sbx allow`.
class HostQuestions final : public Service {
 public:
  // OFFER puts a question to the MCP client too, if there is one.
  HostQuestions(Attempt& attempt, net::GatewayProcess& gateway,
                std::function<void(const HostQuestion&)> offer);

  void take(const net::from_gateway::Question& question);
  void take(const net::from_gateway::Allowed& allowed);
  void take_from_client(const HostAnswer& answer);
  Service* control() { return control_ ? &*control_ : nullptr; }

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;

 private:
  using Clock = std::chrono::steady_clock;
  struct Question {
    Ask ask;
    Fd lock;  // while a connection waits
    Clock::time_point deadline;
    bool is_rejected = false;
  };

  Ask ask_for(const std::string& pattern) const;
  Duration longest_wait() const;
  void decide(const HostAnswer& answer, std::string_view by);
  void add_by_hand(const std::string& pattern);
  void close(Question& question) const;

  Attempt& attempt_;
  net::GatewayProcess& gateway_;
  std::function<void(const HostQuestion&)> offer_;
  const Approvals approvals_;
  std::optional<AllowlistControl> control_;
  std::map<std::string, Question> questions_;     // by pattern, until it is allowed
  std::map<std::string, std::string> approvers_;  // of the patterns that the gateway is about to add
  Clock::time_point next_look_;
};

}  // namespace sbx
