#include <nlohmann/json.hpp>
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/output/print.hpp"
#include "cli/output/table.hpp"
#include "core/base/json.hpp"
#include "core/base/time.hpp"
#include "core/session/sessions.hpp"

namespace sbx {
namespace {

int list_sessions(bool as_json) {
  Table table({{"SESSION"},
               {"STARTED", false, 1},
               {"BACKEND", false, 2},
               {"RUNS", true},
               {"ACTIVE", true},
               {"WORKSPACE"}});
  for (const session::from_keeper::Description& live : session::live_sessions(current_caller().state_dir)) {
    const Time started{Duration(live.started_ms)};
    Json object{{"name", live.name},
                {"run", live.run},
                {"backend", live.backend},
                {"pid", live.keeper},
                {"started", format_time(started)},
                {"runs", live.runs},
                {"active", live.active_runs}};
    set_text(object, "workspace", live.workspace);
    if (as_json) print(to_json_line(object) + '\n');
    table.add({{live.name},
               {format_local_time(started)},
               {live.backend},
               {cat(live.runs)},
               {cat(live.active_runs)},
               {live.workspace}});
  }
  if (!as_json) print(table.take_lines());
  return exit_code::yes;
}

Command::Work prepare_session_end(const Arguments& arguments) {
  check_session_name(arguments.operands.at(0));
  return [arguments, name = arguments.operands[0]] {
    const Caller caller = current_caller();
    const Place place = PolicyPlanner(caller, plan_request_from(arguments)).find_place();
    if (end_session(caller.state_dir, place.workspace, name)) return exit_code::yes;
    throw Error(cat("no session ", name, " lives in this workspace"),
                "`sbx session list` shows those that do, and --workspace names another");
  };
}

}  // namespace

const Command session_list_command{.name = "session list",
                                   .summary = "list the sessions that live",
                                   .options = [] { return std::vector<Option>{json_option}; },
                                   .prepare = [](const Arguments& arguments) -> Command::Work {
                                     return
                                         [as_json = arguments.has("json")] { return list_sessions(as_json); };
                                   },
                                   .is_default_of_group = true};

const Command session_end_command{
    .name = "session end",
    .summary = "end a session, and all that runs in it",
    .operands = "SESSION",
    .options =
        [] {
          return std::vector<Option>{{"workspace", "DIR", "that of the session, if not this one"}};
        },
    .prepare = prepare_session_end};

}  // namespace sbx
