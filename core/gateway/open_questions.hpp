#pragma once

#include "core/gateway/async.hpp"
#include "core/net/gateway_messages.hpp"

namespace sbx::net {

// The hosts about which the supervisor is asking. All connections to one wait for the same answer.
class OpenQuestions {
 public:
  OpenQuestions(Loop& loop, const ChannelToGateway::Peer& supervisor)
      : loop_(loop), supervisor_(supervisor) {}

  // Nothing once PATTERN is allowed.
  Task<std::optional<to_gateway::Refuse>> ask(std::string pattern);
  void allow(const std::string& pattern);
  void refuse(const to_gateway::Refuse& refusal);
  // Also those still to come.
  void refuse_all(const std::string& reason);

 private:
  struct Question {
    explicit Question(Loop& loop) : answered(loop, Clock::time_point::max()) {}

    boost::asio::steady_timer answered;
    std::optional<to_gateway::Refuse> refusal;
  };

  Loop& loop_;
  const ChannelToGateway::Peer& supervisor_;
  std::map<std::string, std::shared_ptr<Question>> open_;
  std::string closed_because_;
};

}  // namespace sbx::net
