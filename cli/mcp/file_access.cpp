#include "cli/mcp/file_access.hpp"

#include "core/audit/run_record.hpp"
#include "core/base/error.hpp"
#include "policy/permission.hpp"

namespace sbx::mcp {

std::string path_in(const ToolCall& call) {
  if (!call.arguments.contains("path")) return call.context.place().directory;
  const std::string path = call.text("path");
  if (path.empty()) throw Error("path is empty");
  return path_named_by_agent(path, call.context.caller(), call.context.place());
}

const Process& access_file(ToolCall& call, FileJob job) {
  const std::string path = path_in(call);
  Strings argv{"sh", "-ec", job.script, job.name, path};
  argv.insert(argv.end(), job.more_arguments.begin(), job.more_arguments.end());
  RunRequest request = call.context.request_for(std::move(argv));
  request.file_action = job.action;
  request.file_path = path;
  request.longest = std::chrono::seconds(30);
  return call.start(std::move(request), RunStreams::pipes(std::move(job.input), false), job.kept);
}

void check_success(const Process& process, const ToolCall& call) {
  // A write to git's config, or to another protected path, can succeed and then be taken back.
  const Strings attention = list_field(process.result, "attention");
  const bool is_taken_back = contains(attention, "protected-path") ||
                             (contains(attention, "dropped-setting") && mentions(path_in(call), "/.git/"));
  if (number_field(process.result, "status") == 0 && !is_taken_back &&
      process.result["output_dropped"].is_null() && process.result["wrote_to_scratch"] == false)
    return;
  Strings reasons = process.messages;
  if (process.err.total() > 0)
    reasons.insert(reasons.begin(), std::string(trim(process.err.show(call.context.redactor()).text)));
  throw Error(join(reasons, "; "));
}

}  // namespace sbx::mcp
