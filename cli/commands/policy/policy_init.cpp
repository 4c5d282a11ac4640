#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/commands/policy/common.hpp"
#include "cli/commands/policy/starter.hpp"
#include "cli/context.hpp"
#include "cli/options.hpp"
#include "cli/output/print.hpp"
#include "core/base/escape.hpp"
#include "core/base/json.hpp"
#include "core/run/plan.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/fd.hpp"

namespace sbx {
namespace {

// Where no backend can enforce a deny rule, a file that holds one would have every run refused.
bool can_deny_here(const Strings& patterns, const Caller& caller, const std::string& workspace) {
  const Arguments arguments{
      .options = {{"workspace", {workspace}}, {"directory", {workspace}}, {"deny", patterns}}};
  const PolicyPlanner planner(caller, plan_request_from(arguments, {"true"}));
  try {
    dry_run({{"true"}}, context_for(caller, planner));
    return true;
  } catch (const Error&) {
    return false;
  }
}

void create_policy_file(const std::string& path, std::string_view text) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!file && errno == EEXIST)
    throw Error(cat(path, " exists already"), "edit it, or remove it to start afresh");
  if (file && write_all(file.get(), text)) return;
  const int reason = errno;
  if (file) ::unlink(path.c_str());
  throw system_error(cat("write ", path), reason, "check the directory's permissions and free space");
}

int write_starter(const Arguments& arguments) {
  const Caller caller = current_caller();
  const Place place = PolicyPlanner(caller, plan_request_from(arguments)).find_place();
  const std::string path = workspace_policy_path({caller, place});
  const Project project = survey_project(place.workspace);
  const bool denies = !project.env_files.empty() && can_deny_here(project.env_files, caller, place.workspace);
  create_policy_file(path, starter_policy(project, denies));
  if (arguments.has("json")) {
    Json object;
    set_text(object, "path", path);
    object["found"] = project.kinds;
    object["denied"] = denies ? project.env_files : Strings();
    object["ask"] = project.outward_commands;
    print(to_json_line(object) + '\n');
    return exit_code::yes;
  }
  std::string text =
      cat("wrote ", printable(path), project.kinds.empty() ? "" : " for ", join(project.kinds, ", "), '\n');
  if (!project.env_files.empty()) {
    text += cat(denies ? "  hidden from commands: " : "  not hidden, as no backend here can: ",
                printable(join(project.env_files, ", ")), '\n');
  }
  if (!project.outward_commands.empty())
    text += cat("  need approval: ", join(project.outward_commands, ", "), '\n');
  print(text);
  return exit_code::yes;
}

Command::Work prepare_policy_init(const Arguments& arguments) {
  return [arguments] { return write_starter(arguments); };
}

}  // namespace

const Command policy_init_command{.name = "policy init",
                                  .summary = "write a .sbx.toml that fits this project",
                                  .options = workspace_report_options,
                                  .prepare = prepare_policy_init};

}  // namespace sbx
