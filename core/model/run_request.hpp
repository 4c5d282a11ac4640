#pragma once

#include <map>

#include "core/model/backend.hpp"
#include "core/model/denial.hpp"
#include "core/model/events.hpp"
#include "core/model/planner.hpp"

namespace sbx {

class RunDriver;

struct RunRequest {
  Strings argv;
  std::string name;
  // The name under which the log groups it, and whether those runs share one sandbox.
  std::string session;
  bool shares_sandbox = false;
  bool keeps_session = false;  // it is the one run whose sandbox those share
  std::string via = "cli";
  std::map<std::string, std::string> tags;
  Strings options;               // as in RunFacts
  std::vector<int> descriptors;  // to keep open, besides the standard streams
  bool approve = false;
  bool wants_record = false;
  bool explain = false;
  bool on_host = false;
  bool is_dry_run = false;
  BoxMode box_mode = BoxMode::none;
  std::string box;

  unsigned retries = 0;
  unsigned attempt = 1;
  std::string first_attempt;  // its id, from the second on

  // Whoever has started the run from another process.
  RunDriver* driver = nullptr;
  bool is_background = false;  // so it waits its turn under limits.background_runs
  Duration longest{};          // a timeout that applies only if the policy's is longer
  // The command is sbx's own way to read or write this file, and so is not judged.
  std::string file_action, file_path;
};

struct RunContext {
  const Caller& caller;
  const Planner& planner;
  const Backends& backends;
  std::string_view gateway_program;
  const Backend* host = nullptr;
  const SessionPlanner* sessions = nullptr;
};

struct RunResult {
  Outcome outcome;
  int exit_code = 0;
  std::string id;
  std::string record;  // JSON, if the request wanted it
  Explanation explanation;
  std::string box;  // that holds its changes
  bool was_told_to_stop = false;
  bool wrote_to_scratch = false;  // a file that its arguments name, and that the host will not have
};

}  // namespace sbx
