#pragma once

#include "core/changes/inspector.hpp"
#include "core/changes/renames.hpp"
#include "core/observe/explainer.hpp"
#include "core/run/plan.hpp"

namespace sbx {

// Runs a plan's command with all that works beside it, and tells what came of it.
class Execution final : Service {
 public:
  Execution(Attempt& attempt, Plan& plan)
      : attempt_(attempt), plan_(plan), spec_(plan.spec), renames_(plan.spec) {}

  void announce() const;
  Completion run();
  // Queues the events of what the command has left behind or was denied. Throws nothing.
  void inspect(const Completion& completion);
  // Says it, once the end is recorded, and adds it to RESULT.
  void report(RunResult& result);

 private:
  bool is_confined() const { return plan_.choice.backend->abilities.confines; }
  bool approve_nested();
  void started() override;

  Attempt& attempt_;
  Plan& plan_;
  const SandboxSpec& spec_;
  std::optional<ChangeInspector> inspector_;
  std::optional<Explainer> explainer_;
  RenameWatch renames_;
  std::vector<FileAlert> alerts_;
  Explanation explanation_;
  Strings hints_;
};

}  // namespace sbx
