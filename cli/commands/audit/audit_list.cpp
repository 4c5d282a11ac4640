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
               {shell_join(list_field(record, "argv"))}});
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

std::string details_in_markdown(const LogReader& log, const Json& record) {
  constexpr std::size_t most_lines = 20;
  const RunStory story(log, record);
  Strings changes, hosts;
  for (const FileChange& change : story.changes)
    changes.push_back(change_cell(change, text_field(record, "workspace")).text);
  for (const auto& [name, host] : story.hosts) {
    if (host.block.empty()) hosts.push_back(name);
  }
  std::string text;
  for (const auto& [label, lines] :
       {std::pair{"Attention", story.concerns}, {"Changed", changes}, {"Reached", hosts}}) {
    if (!lines.empty()) text += cat("- ", label, '\n');
    for (std::size_t i = 0; i < std::min(lines.size(), most_lines); ++i)
      text += cat("  - ", markdown::code_cell(shortened(lines[i])), '\n');
    if (lines.size() > most_lines) text += cat("  - and ", lines.size() - most_lines, " more\n");
  }
  return text.empty() ? text
                      : cat("\nRun ", markdown::code_cell(short_id(text_field(record, "id"))), ":\n\n", text);
}

void print_runs_as_markdown(const LogReader& log, const RunFilter& filter) {
  Strings headings{"Run", "Started", "Took", "Risk", "Backend", "Outcome", "Command", "Changes", "Attention"};
  std::vector<Strings> rows;
  std::string details;
  log.each_run(filter, [&](const Json& record) {
    details += details_in_markdown(log, record);
    rows.push_back({markdown::code_cell(short_id(text_field(record, "id"))), time_text(record, "started"),
                    duration_text(record, "duration_ms"), printable(risk_cell(record).text),
                    printable(text_field(record, "backend")), outcome_in_markdown(record),
                    markdown::code_cell(shortened(shell_join(list_field(record, "argv")))),
                    changes_text(record), markdown::code_cell(join(list_field(record, "attention"), ", "))});
  });
  const auto is_last_empty = [&headings](const Strings& row) { return row[headings.size() - 1].empty(); };
  while (headings.back() != "Command" && std::ranges::all_of(rows, is_last_empty)) headings.pop_back();
  print(markdown::heading_rows(headings));
  for (const Strings& row : rows) print(markdown::row({row.begin(), row.begin() + std::ssize(headings)}));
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
