#pragma once

#include "core/approval/approval.hpp"
#include "core/jobs/queue.hpp"
#include "core/run/plan.hpp"

namespace sbx {

// Gets a run its approval and its turn. A plan is not kept through a long wait, but made anew: the workspace
// may have changed meanwhile.
class Admission {
 public:
  Admission(Attempt& attempt, std::unique_ptr<Plan>& plan) : attempt_(attempt), plan_(plan) {}

  // Each gives nothing if the command may run, else why not.
  std::optional<std::string> await_approval();
  std::optional<std::string> await_turn();

 private:
  bool records_changes() const;
  // Under approval.skip_undoable.
  bool skips_question();
  std::optional<std::string> take_answer(bool is_yes, const std::string& by);
  std::string why_unanswered(const Approval& approval, const Ask& ask) const;
  void begin_waiting(std::string_view awaited);
  void end_waiting();

  Attempt& attempt_;
  std::unique_ptr<Plan>& plan_;
  std::optional<QueuePlace> place_;
};

// What an approval is bound to.
std::string approval_key(const RunRequest& request, const Place& place, const std::string& policy_sha256);

}  // namespace sbx
