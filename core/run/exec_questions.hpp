#pragma once

#include <chrono>
#include <map>

#include "core/approval/grants.hpp"
#include "core/run/attempt.hpp"

namespace sbx {

// Asks from elsewhere about the programs that a run starts, and never blocks.
class ExecQuestions {
 public:
  struct Answer {
    bool is_yes = false;
    std::string why_not;
  };

  explicit ExecQuestions(Attempt& attempt)
      : attempt_(attempt), approvals_(attempt.context.caller.state_dir) {}

  // Nothing while CALL must wait; then call this again.
  std::optional<Answer> ask(const ExecCall& call, const Verdict& verdict);
  // Null unless that call waits.
  const Verdict* verdict_for(std::int64_t call) const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Waiting {
    Ask ask;
    Verdict verdict;
    Fd lock;
    Clock::time_point deadline, last_asked = Clock::now();
  };

  struct Refusal {
    std::string request, why;
    pid_t pid = 0;
  };

  Ask ask_for(const ExecCall& call, const Verdict& verdict) const;
  std::optional<Answer> begin(const ExecCall& call, const Verdict& verdict);
  Answer refuse(const ExecCall& call, const Ask& ask, std::string why);

  Attempt& attempt_;
  Approvals approvals_;
  std::map<std::int64_t, Waiting> waiting_;
  std::map<std::string, Refusal> refusals_;  // the last for each key
};

}  // namespace sbx
