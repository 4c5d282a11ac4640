#pragma once

#include <map>
#include <string>

#include "core/model/backend.hpp"
#include "core/model/box_change.hpp"
#include "core/model/denial.hpp"
#include "core/model/planner.hpp"

namespace sbx {

struct RunRequest {
  Strings argv;
  std::string name;
  std::string via = "cli";
  std::map<std::string, std::string> tags;
  bool approve = false;
  bool wants_record = false;
  bool explain = false;
  Holding holding = Holding::none;
  std::string box;
};

struct RunContext {
  const Caller& caller;
  const Planner& planner;
  const Backends& backends;
  std::string_view gateway_program;
};

struct RunResult {
  Outcome outcome;
  int exit_code = 0;
  std::string record;  // JSON, if the request wanted it
  Explanation explanation;
  std::string box;  // that holds its changes
};

// The one way in which a command is run. It says on stderr what went wrong, and throws nothing.
RunResult run_pipeline(const RunRequest& request, const RunContext& context);

// Records and reports an attempt that failed before it could be planned.
RunResult fail_attempt(const RunRequest& request, const RunContext& context, const std::string& message);

struct Rehearsal {
  Policy policy;
  Verdict verdict;
  SandboxSpec spec;
  std::string backend;
  std::vector<Gap> gaps;
  Strings passed_over;
};

// The same steps up to the start, which is left out. Nothing is recorded. Throws where a run would exit 125.
Rehearsal rehearse(const RunContext& context);

}  // namespace sbx
