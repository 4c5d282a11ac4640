#pragma once

#include "core/model/run_request.hpp"

namespace sbx {

// The one way in which a command is run. It says on stderr what went wrong, and throws nothing.
RunResult run_pipeline(const RunRequest& request, const RunContext& context);

// That, and again after a pause for as long as the command fails and the request has retries.
RunResult run_with_retries(RunRequest request, const RunContext& context);

// Records and reports an attempt that failed before it could be planned.
RunResult fail_attempt(const RunRequest& request, const RunContext& context, const std::string& message);

}  // namespace sbx
