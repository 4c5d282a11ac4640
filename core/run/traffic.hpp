#pragma once

#include "core/net/summary.hpp"
#include "core/observe/socket_owners.hpp"
#include "core/run/host_questions.hpp"
#include "core/run/plan.hpp"

namespace sbx {

// Takes in what a gateway tells, directly or by way of a session's keeper: records it, and says what was
// blocked.
class Traffic final : public Service {
 public:
  Traffic(Attempt& attempt, Plan& plan, const Trail& trail);
  ~Traffic() override;

  void take(const NetEvent& event);
  void take_request(HttpEvent event);
  // To the run's MCP client, if it has one.
  void offer(const HostQuestion& question);
  Services services();

  const net::Summary& summary() const { return summary_; }
  bool has_said(const Notice& notice) const { return said_.contains(notice.text); }

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;

 private:
  using Clock = std::chrono::steady_clock;

  void take_from_gateway(const net::from_gateway::Message& message);
  void say_soon();

  Attempt& attempt_;
  Plan& plan_;
  const Trail& trail_;
  std::optional<HostQuestions> questions_;
  net::Summary summary_;
  SocketOwners owners_;
  std::set<std::string> said_;
  std::optional<Clock::time_point> time_to_say_;
};

}  // namespace sbx
