#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/model/caller.hpp"
#include "core/model/outcome.hpp"
#include "core/model/policy.hpp"
#include "core/model/run_facts.hpp"

namespace sbx {

std::string new_run_id();

// Writes one run's events to the audit log, redacted. Each is committed when its function returns, and
// each function throws if it is not.
class RunRecorder {
 public:
  RunRecorder(const AuditPolicy& policy, const Caller& caller);
  ~RunRecorder();

  // Optional: does the slow part of the first write now, while the sandbox is being set up.
  void open();

  // The only record of an attempt that was refused or could not start.
  void not_started(const RunFacts& facts, const RunEnd& end);
  void approval(const RunFacts& facts, bool granted, std::string_view by);
  void started(const RunFacts& facts);
  void file(const RunFacts& facts, std::string_view action, const std::string& path);
  void ended(const RunFacts& facts, const RunEnd& end);

  // The run record as `sbx audit --json` prints it. Works without the log.
  std::string report(const RunFacts& facts, const RunEnd& end) const;
  // TEXT without secrets, for a message. Works without the log.
  std::string redacted(std::string_view text) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sbx
