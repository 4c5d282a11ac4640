#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/model/credentials.hpp"
#include "core/model/denial.hpp"
#include "core/model/events.hpp"
#include "core/model/notice.hpp"
#include "core/model/outcome.hpp"
#include "core/model/policy.hpp"
#include "core/model/verdict.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

std::string new_run_id();

// Writes one run's events to the audit log, redacted. An event that is not just queued is committed when its
// function returns, which throws otherwise. Until its end is recorded, the run shows as running for as long
// as the recorder exists, and as lost after that. Once the log is open, a forked child must neither use nor
// destroy the recorder, nor open the log again: SQLite would count on locks that only the parent holds.
class RunRecorder {
 public:
  // Touches no file. Throws if a pattern in audit.redact is not valid.
  RunRecorder(const AuditPolicy& policy, const Caller& caller);
  ~RunRecorder();

  void learn_secret(const std::string& value);
  // The secrets among what the run is given.
  void learn_given(const Environment& variables, const Strings& argv);
  // Optional: does the slow part of the first write now, while the sandbox is being set up.
  void open();
  void close();
  // Before that.
  bool is_prune_due(const AuditPolicy& policy) const;

  // The only record of an attempt that was refused or could not start.
  void not_started(const RunFacts& facts, const RunEnd& end);
  void approval(const RunFacts& facts, bool granted, std::string_view by);
  void waiting(const RunFacts& facts, std::string_view awaited);
  // Records nothing and gives false if the workspace has had that many runs in the last hour. 0 is no limit.
  bool started_within(const RunFacts& facts, std::uint64_t max_per_hour);
  void ended(const RunFacts& facts, const RunEnd& end);

  // These only queue their events, for flush() or ended() to commit. REFUSAL is null for a program that may
  // run.
  void queue_exec(const RunFacts& facts, const ExecCall& call, Risk risk, const Ruling* refusal);
  void queue_net(const RunFacts& facts, const NetEvent& connection);
  void queue_http(const RunFacts& facts, const HttpEvent& request);
  void queue_change(const RunFacts& facts, const FileChange& change);
  void queue_credential(const RunFacts& facts, const CredentialEvent& use);
  void queue_file(const RunFacts& facts, std::string_view action, const std::string& path,
                  const Strings& keys = {});
  void queue_input(const RunFacts& facts, Bytes length);
  void queue_hint(const RunFacts& facts, const Notice& notice);
  void queue_box(const RunFacts& facts, const BoxChange& change);
  void queue_explanation(const RunFacts& facts, const Explanation& explanation);
  void queue_approval(const RunFacts& facts);
  void queue_approval(const RunFacts& facts, const ExecCall& call, bool granted, const std::string& request);
  void queue_approval(const RunFacts& facts, const HostAnswer& answer, std::string_view by,
                      const std::string& request);
  void queue_output(const RunFacts& facts, const OutputPiece& piece);
  void end_output();
  // Roughly, in bytes.
  Bytes queued_size() const;
  // Gives up soon on a locked log, since the command's execs wait meanwhile.
  void flush();
  void forget_queued();
  void forget_execs();

  // The run record as `sbx audit --json` prints it. Works without the log.
  std::string report(const RunFacts& facts, const RunEnd& end) const;
  // TEXT without secrets, for a message. Works without the log.
  std::string redacted(std::string_view text) const;
  Strings redacted(const Strings& argv) const;
  bool knows_secret_in(std::string_view text) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sbx
