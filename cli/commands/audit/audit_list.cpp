#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/escape.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/load.hpp"

namespace sbx {
namespace {

void print_runs_as_json(const LogReader& log, const RunFilter& filter) {
  log.each_run(filter, [](const Json& record) { print(to_json_line(record) + '\n'); });
}

void print_runs_as_table(const LogReader& log, const RunFilter& filter) {
  constexpr std::size_t rows_at_once = 1000;
  Table table({{"RUN"},
               {"STARTED", false, 1},
               {"TOOK", true, 3},
               {"RISK", false, 2},
               {"BACKEND", false, 4},
               {"OUTCOME"},
               {"COMMAND"}});
  log.each_run(filter, [&table](const Json& record) {
    table.add({{short_id(text_field(record, "id"))},
               {time_text(record, "started")},
               {duration_text(record, "duration_ms")},
               risk_cell(record),
               {text_field(record, "backend")},
               outcome_cell(record),
               {shell_join(list_field(record, "argv"))}});
    if (table.waiting_rows() == rows_at_once) print(table.take_lines());
  });
  print(table.take_lines());
}

std::vector<Option> audit_list_options() {
  std::vector<Option> options = run_filter_options();
  options.push_back(json_option);
  return options;
}

Command::Work prepare_audit_list(const Arguments& arguments) {
  return [filter = run_filter_from(arguments, current_caller()), as_json = arguments.has("json")] {
    const LogReader log(audit_directory(current_caller()));
    (as_json ? print_runs_as_json : print_runs_as_table)(log, filter);
    return exit_code::yes;
  };
}

}  // namespace

extern const Command audit_list_command{.name = "audit list",
                                        .summary = "list recorded runs, newest first",
                                        .options = audit_list_options,
                                        .prepare = prepare_audit_list,
                                        .is_default_of_group = true};

}  // namespace sbx
