#include "cli/commands/background/found_run.hpp"

#include <nlohmann/json.hpp>

#include "cli/commands/audit/filters.hpp"
#include "core/audit/run_record.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/load.hpp"

namespace sbx {

std::string first_attempt_of(const Json& record) {
  const std::string first = text_field(record, "retry_of");
  return first.empty() ? text_field(record, "id") : first;
}

FoundRun::FoundRun(const std::string& reference)
    : caller(current_caller()),
      log(audit_directory(caller)),
      id(resolve_run(log, reference, caller)),
      job(caller.state_dir, first_attempt_of(log.run(id))) {}

const Job& FoundRun::background_job() const {
  if (!job.exists())
    throw Error("that is not a background run, or its output has been cleaned away",
                "this works for runs started with --detach; stop another in its terminal or its MCP client");
  return job;
}

}  // namespace sbx
