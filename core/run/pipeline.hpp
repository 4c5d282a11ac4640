#pragma once

#include "core/model/run_request.hpp"

namespace sbx {

// The one way in which a command is run. It says on stderr what went wrong, and throws nothing.
RunResult run_pipeline(const RunRequest& request, const RunContext& context);

// That, and again after a pause for as long as the command fails and the request has retries.
RunResult run_with_retries(RunRequest request, const RunContext& context);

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
