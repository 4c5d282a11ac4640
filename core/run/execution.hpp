#pragma once

#include "core/broker/broker.hpp"
#include "core/changes/git/guarded_files.hpp"
#include "core/changes/inspector.hpp"
#include "core/changes/path_watch.hpp"
#include "core/changes/renames.hpp"
#include "core/observe/explainer.hpp"
#include "core/observe/network_watch.hpp"
#include "core/observe/tracer.hpp"
#include "core/observe/trail.hpp"
#include "core/run/change_log.hpp"
#include "core/run/exec_gate.hpp"
#include "core/run/plan.hpp"
#include "core/run/traffic.hpp"

namespace sbx {

// Runs a plan's command with all that works beside it, and tells what came of it.
class Execution final : Service {
 public:
  Execution(Attempt& attempt, Plan& plan);

  void announce();
  Completion run();
  // Queues the events of what the command has left behind or was denied, and gives the end to record. Throws
  // nothing.
  RunEnd inspect(const Completion& completion);
  // Says it, once the end is recorded, and adds it to RESULT.
  void report(RunResult& result);

 private:
  bool is_confined() const { return plan_.choice.backend->abilities.confines; }
  bool has_gap(std::string_view id) const { return contains(attempt_.facts.gaps, id); }
  bool guards_paths() const {
    return broker_ || plan_.member ||
           (is_confined() && !has_gap("protected-paths") && !has_gap("denied-paths"));
  }
  void announce_unheeded_patterns() const;
  Tracer::Observers observers_for(ExecGate& gate);
  void pass_calls_on(Tracer::Observers& observers);
  void serve_members(Tracer& tracer, NetworkWatch& network);
  void observe_through_keeper(Tracer::Observers observers);
  Services services_beside(SeccompListener& listener, Tracer& tracer, NetworkWatch& network);
  void prepare_for(const ExecCall& call);
  void record_changes(bool has_listener);
  void note_own_write(const std::string& path);
  void guard_paths();
  void note_guard_event(const FileAlert& alert);
  std::vector<FileAlert> put_protected_back();
  bool approve_nested();
  void started() override;
  void say(const Notice& notice);
  // These wait until the run has ended.
  void add_notices(Notices notices);
  void add_notice(std::optional<Notice> notice);
  void collect_notices(const Completion& completion);

  Attempt& attempt_;
  Plan& plan_;
  const SandboxSpec& spec_;
  std::optional<broker::Broker> broker_;
  std::optional<ChangeInspector> inspector_;
  std::optional<ProtectedWrites> protected_writes_;
  std::optional<PathWatch> path_watch_;
  std::optional<ChangeLog> changes_;
  std::optional<Explainer> explainer_;
  RenameWatch renames_;
  git::GuardedFiles guarded_files_;
  Trail trail_;
  Traffic traffic_{attempt_, plan_, trail_};
  std::vector<FileAlert> alerts_;
  Explanation explanation_;
  Notices notices_;
  std::set<std::string> attention_, covered_;
};

}  // namespace sbx
