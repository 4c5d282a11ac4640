#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "cli/commands/background/found_run.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/escape.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/load.hpp"

namespace sbx {
namespace {

std::vector<Json> runs_to_list(const Caller& caller, bool with_ended) {
  const LogReader log(audit_directory(caller));
  std::vector<Json> runs;
  Strings listed;
  const auto add = [&](const Json& record) {
    const Job job(caller.state_dir, first_attempt_of(record));
    if (contains(listed, job.id())) return;
    listed.push_back(job.id());
    Json& run = runs.emplace_back(record);
    run["background"] = job.exists();
    run["pty"] = job.has_terminal();
  };
  log.each_run({.outcomes = {"running", "waiting"}}, add);
  // One that pauses between attempts has none that is unfinished.
  Strings others;
  for (const Job& job : Job::all(caller.state_dir)) {
    if (job.is_alive() || with_ended) others.push_back(job.id());
  }
  for (const std::string& id : others) log.each_run({.ids = {id}}, add);
  std::ranges::stable_sort(runs, std::greater(), [](const Json& run) { return text_field(run, "started"); });
  return runs;
}

Command::Work prepare_ps(const Arguments& arguments) {
  return [as_json = arguments.has("json"), with_ended = arguments.has("all")] {
    Table table(
        {{"RUN"}, {"NAME", false, 2}, {"STARTED", false, 1}, {"WHERE", false, 3}, {"STATE"}, {"COMMAND"}});
    for (const Json& run : runs_to_list(current_caller(), with_ended)) {
      if (as_json) {
        print(to_json_line(run) + '\n');
        continue;
      }
      const char* where = run["pty"] == true          ? "terminal"
                          : run["background"] == true ? "background"
                          : run["via"] == "mcp"       ? "mcp"
                                                      : "foreground";
      table.add({{short_id(text_field(run, "id"))},
                 {text_field(run, "name")},
                 {time_text(run, "started")},
                 {where},
                 outcome_cell(run),
                 {shell_join(list_field(run, "argv"))}});
    }
    print(table.take_lines());
    return exit_code::yes;
  };
}

}  // namespace

const Command ps_command{.name = "ps",
                         .summary = "list the runs that are running or waiting",
                         .options =
                             [] {
                               return std::vector<Option>{
                                   {"all", "", "also the background runs that have ended", 'a'}, json_option};
                             },
                         .prepare = prepare_ps};

}  // namespace sbx
