#include <re2/re2.h>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_story.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "cli/output/print.hpp"
#include "cli/output/table.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/model/notice.hpp"
#include "core/sys/caller.hpp"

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
               {.heading = "CHANGES", .right_aligned = true, .drop_rank = 3, .needs_content = true},
               {.heading = "ATTENTION", .needs_content = true},
               {.heading = "SESSION", .drop_rank = 1, .needs_content = true},
               {"COMMAND"}});
  log.each_run(filter, [&table](const Json& record) {
    table.add({{short_id(text_field(record, "id"))},
               {time_text(record, "started")},
               {duration_text(record, "duration_ms")},
               risk_cell(record),
               {text_field(record, "backend")},
               outcome_cell(record),
               {changes_text(record)},
               {join(list_field(record, "attention"), ","), Style::yellow},
               {text_field(record, "session")},
               {command_of_run(record)}});
    if (table.waiting_rows() == rows_at_once) print(table.take_lines());
  });
  print(table.take_lines());
}

// Who reads a CI job's summary cannot ask `sbx why`.
std::string outcome_in_markdown(const Json& record) {
  const std::string outcome = outcome_cell(record).text;
  std::string reason = text_field(record, "error");
  if (reason.starts_with(outcome + ' ')) reason.erase(0, outcome.size() + 1);
  return cat(printable(outcome), reason.empty() ? "" : " ", markdown::code_cell(shortened(reason)));
}

Strings reached_hosts(const RunStory& story) {
  Strings hosts;
  for (const auto& [name, host] : story.hosts) {
    if (host.block.empty()) hosts.push_back(name);
  }
  return hosts;
}

std::string details_in_markdown(const RunStory& story, const Json& record) {
  constexpr std::size_t most_lines = 20;
  Strings changes;
  for (const FileChange& change : story.changes)
    changes.push_back(change_cell(change, text_field(record, "workspace")).text);
  std::string text;
  for (const auto& [label, lines] :
       {std::pair{"Attention", story.concerns}, {"Changed", changes}, {"Reached", reached_hosts(story)}}) {
    if (!lines.empty()) text += cat("- ", label, '\n');
    for (std::size_t i = 0; i < std::min(lines.size(), most_lines); ++i)
      text += cat("  - ", markdown::code_cell(shortened(lines[i])), '\n');
    if (lines.size() > most_lines) text += cat("  - and ", lines.size() - most_lines, " more\n");
  }
  const std::string name = text_field(record, "name");
  return text.empty() ? text
                      : cat("\nRun ", markdown::code_cell(short_id(text_field(record, "id"))),
                            name.empty() ? "" : ", " + markdown::code_cell(shortened(name)), ":\n\n", text);
}

// A CI runner puts a step into a file with a random name, so only the programs that it starts tell what it
// is.
bool is_step_script(const Strings& argv) {
  static const RE2 random_name("[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}(\\.sh)?");
  return argv.size() > 1 && contains(std::array{"bash", "sh"}, base_name(argv[0])) &&
         RE2::FullMatch(std::string(base_name(argv.back())), random_name);
}

void print_runs_as_markdown(const LogReader& log, const RunFilter& filter) {
  constexpr std::size_t most_programs = 20, always_shown = 7;
  const Strings headings{"Run",     "Started", "Took",    "Risk",  "Backend",  "Outcome",
                         "Command", "Name",    "Changes", "Hosts", "Attention"};
  std::vector<Strings> rows;
  std::string details;
  log.each_run(filter, [&](const Json& record) {
    const bool is_step = is_step_script(list_field(record, "argv"));
    Strings programs;
    const RunStory story(log, record, [&](const Json& event) {
      if (is_step && programs.size() < most_programs && text_field(event, "type") == "exec" &&
          number_field(event, "parent") == 1)
        programs.push_back(exec_cell(event).text);
    });
    details += details_in_markdown(story, record);
    rows.push_back(
        {markdown::code_cell(short_id(text_field(record, "id"))), time_text(record, "started"),
         duration_text(record, "duration_ms"), printable(risk_cell(record).text),
         printable(text_field(record, "backend")), outcome_in_markdown(record),
         markdown::code_cell(shortened(programs.empty() ? command_of_run(record) : join(programs, "; "))),
         markdown::code_cell(shortened(text_field(record, "name"))), changes_text(record),
         markdown::code_cell(some_of(reached_hosts(story), 3)),
         markdown::code_cell(join(list_field(record, "attention"), ", "))});
  });
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < headings.size(); ++i) {
    if (i < always_shown || std::ranges::any_of(rows, [i](const Strings& row) { return !row[i].empty(); }))
      columns.push_back(i);
  }
  const auto with_content = [&columns](const Strings& cells) {
    Strings shown;
    for (const std::size_t column : columns) shown.push_back(cells[column]);
    return shown;
  };
  print(markdown::heading_rows(with_content(headings)));
  for (const Strings& row : rows) print(markdown::row(with_content(row)));
  print(details);
}

using RunPrinter = void (*)(const LogReader&, const RunFilter&);

RunPrinter run_printer_for(const Arguments& arguments) {
  const std::string format = arguments.value("format").value_or(arguments.has("json") ? "json" : "table");
  if (format == "json") return print_runs_as_json;
  if (arguments.has("json")) throw Error(cat("--json contradicts --format ", format), "give one of them");
  if (format == "table") return print_runs_as_table;
  if (format == "markdown") return print_runs_as_markdown;
  throw bad_value("format", format, "choose from table, json, markdown");
}

std::vector<Option> audit_list_options() {
  std::vector<Option> options = run_filter_options();
  options.push_back({"format", "table|json|markdown", "how to print them"});
  options.push_back(json_option);
  return options;
}

Command::Work prepare_audit_list(const Arguments& arguments) {
  return [arguments, filter = run_filter_from(arguments, current_caller()),
          print_runs = run_printer_for(arguments)] {
    print_runs(log_named_by(arguments, current_caller()), filter);
    return exit_code::yes;
  };
}

}  // namespace

const Command audit_list_command{.name = "audit list",
                                 .summary = "list recorded runs, newest first",
                                 .options = audit_list_options,
                                 .prepare = prepare_audit_list,
                                 .is_default_of_group = true};

}  // namespace sbx
