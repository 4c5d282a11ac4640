#pragma once

#include "core/changes/held_changes.hpp"
#include "core/observe/explainer.hpp"
#include "core/run/attempt.hpp"
#include "core/run/choose_backend.hpp"
#include "core/run/network_access.hpp"
#include "core/run/output_tap.hpp"

namespace sbx {

// A sandbox that is ready for the command, with all that works beside it. Destroying it leaves no trace.
class Stage final : Service {
 public:
  Stage(Attempt& attempt, const Policy& policy);

  const SandboxSpec& spec() const { return spec_; }
  const Choice& choice() const { return choice_; }

  // The last step that can fail before the start.
  void connect();
  void announce() const;
  Completion run(const Verdict& verdict);

  // Queues the events of what the command has left behind or was denied. Throws nothing.
  void take_stock(const Completion& completion);
  // Says it, once the end is recorded, and adds it to RESULT.
  void report(RunResult& result);

 private:
  void describe();
  void choose();
  bool approve_nested();
  void started() override;

  Attempt& attempt_;
  const Policy& policy_;
  SandboxSpec spec_;
  std::optional<OutputTap> output_;
  std::optional<NetworkAccess> network_;
  std::optional<HeldChanges> held_;
  Choice choice_;
  std::optional<Aftermath> aftermath_;
  std::optional<Explainer> explainer_;
  std::vector<FileNews> news_;
  Explanation explanation_;
  Strings hints_;
};

}  // namespace sbx
