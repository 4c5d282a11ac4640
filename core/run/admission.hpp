#pragma once

#include "core/jobs/queue.hpp"
#include "core/run/stage.hpp"

namespace sbx {

// Gets a run its approval and its turn. A stage is not kept through a long wait, but made anew: the workspace
// may have changed meanwhile.
class Admission {
 public:
  Admission(Attempt& attempt, const Policy& policy, std::optional<Stage>& stage)
      : attempt_(attempt), policy_(policy), stage_(stage) {}

  // Each gives nothing if the command may run, else why not.
  std::optional<std::string> seek_approval(const Verdict& verdict);
  std::optional<std::string> await_turn();

 private:
  std::optional<std::string> take_answer(bool is_yes, const std::string& by);
  std::optional<std::string> seek_grant(const std::string& question);
  void begin_waiting(std::string_view awaited);
  void end_waiting();

  Attempt& attempt_;
  const Policy& policy_;
  std::optional<Stage>& stage_;
  std::optional<QueuePlace> place_;
};

// What an approval is bound to.
std::string approval_key(const RunRequest& request, const Place& place, const std::string& policy_sha256);

}  // namespace sbx
