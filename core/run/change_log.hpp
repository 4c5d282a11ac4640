#pragma once

#include "core/audit/journal.hpp"
#include "core/changes/undo/recorder.hpp"
#include "core/model/sandbox_spec.hpp"

namespace sbx {

void choose_whether_to_record(SandboxSpec& draft, const Policy& policy, const Verdict& verdict);

// Whether undo has room for every file below DIRECTORY.
bool can_keep_all_of(const std::string& directory, const UndoPolicy& limits);

// What a run, an undo or an apply changes, on its way to the store and the log.
class ChangeLog {
 public:
  ChangeLog(const RunFacts& facts, const Policy& policy, const Caller& caller)
      : recorder({caller.state_dir, facts.id, facts.place.workspace, caller.home, policy.undo}),
        facts_(facts) {}

  // Queues the events, and puts their number into END. Gives a line for all that cannot be undone.
  Notices conclude(RunRecorder& log, RunEnd& end, bool names_execs);

  undo::Recorder recorder;

 private:
  const RunFacts& facts_;
};

// What sbx itself, or an agent's file tool, does to a workspace. It is recorded as a run, and so can be
// undone.
class OwnRun {
 public:
  // FACTS has the place, the command and the tags. Throws if it cannot be recorded, under audit.strict.
  OwnRun(RunFacts facts, const Policy& policy, const Caller& caller, const Strings& secrets = {});

  undo::Recorder& recorder() { return changes_.recorder; }
  void note_file(std::string_view action, const std::string& path) {
    journal_.recorder().queue_file(facts_, action, path);
  }
  void end(bool has_succeeded);

  // The record of one that RULE has kept from happening. Throws as the constructor does.
  static void refuse(RunFacts facts, const std::string& rule, const std::string& message,
                     const Policy& policy, const Caller& caller, const Strings& secrets);

 private:
  RunFacts facts_;
  Journal journal_;
  ChangeLog changes_;
};

}  // namespace sbx
