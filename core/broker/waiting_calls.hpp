#pragma once

#include <chrono>
#include <list>

#include "core/model/service.hpp"
#include "core/observe/listener.hpp"

namespace sbx::broker {

// The calls that would block the supervisor if it made them as the command has asked.
class WaitingCalls {
 public:
  WaitingCalls() = default;
  WaitingCalls(const WaitingCalls&) = delete;
  ~WaitingCalls();

  // ATTEMPT is made now, and again at each look until it gives true.
  void retry(std::function<bool()> attempt);
  // For what cannot be tried without blocking: a child, which keeps FILE, does WORK and answers.
  void leave_to_child(Notification call, const Fd& file, const std::function<void(Notification&)>& work);

  std::optional<Duration> time_to_look() const;
  void look();

 private:
  std::list<std::function<bool()>> attempts_;
  std::list<std::pair<Notification, pid_t>> children_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace sbx::broker
