#include <nlohmann/json.hpp>

#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/load.hpp"

namespace sbx {
namespace {

std::vector<Option> audit_show_options() { return {json_option}; }

Command::Work prepare_audit_show(const Arguments& arguments) {
  return [reference = arguments.operands[0], as_json = arguments.has("json")] {
    const Caller caller = current_caller();
    const LogReader log(audit_directory(caller));
    const Json run = log.run_with_events(resolve_run(log, reference, caller));
    print(as_json ? to_json_line(run) + '\n' : run_details(run, terminal_width()));
    return exit_code::yes;
  };
}

}  // namespace

extern const Command audit_show_command{.name = "audit show",
                                        .summary = "show one run and its events",
                                        .operands = "RUN",
                                        .options = audit_show_options,
                                        .prepare = prepare_audit_show};

}  // namespace sbx
