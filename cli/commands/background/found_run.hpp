#pragma once

#include "core/audit/log_reader.hpp"
#include "core/jobs/job.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// The run that a RUN operand means, and its job if it is a background run's attempt.
struct FoundRun {
  explicit FoundRun(const std::string& reference);
  // Throws for a run in the foreground.
  const Job& background_job() const;

  Caller caller;
  LogReader log;
  std::string id;
  Job job;
};

// The id that a record's attempts share.
std::string first_attempt_of(const Json& record);

}  // namespace sbx
