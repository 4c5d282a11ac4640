#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/output/print.hpp"
#include "core/audit/export.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/load.hpp"

namespace sbx {

namespace {

ExportFormat export_format_named(const std::string& name) {
  if (name == "jsonl") return ExportFormat::jsonl;
  if (name == "csv") return ExportFormat::csv;
  if (name == "otlp") return ExportFormat::otlp;
  throw bad_value("format", name, "choose from jsonl, csv, otlp, asciicast");
}

std::vector<Option> audit_export_options() {
  return {{"format", "jsonl|csv|otlp|asciicast", "jsonl by default; asciicast is the recorded output of RUN"},
          {"after", "SEQ", "only the events after this one"}};
}

Command::Work prepare_audit_export(const Arguments& arguments) {
  const bool is_recording = arguments.value("format") == "asciicast";
  if (is_recording == arguments.operands.empty() || (is_recording && arguments.has("after")))
    throw Error("--format asciicast takes a RUN and no --after, and the other formats take no RUN");
  if (is_recording) return audit_replay_command.prepare(arguments);
  return [format = export_format_named(arguments.value("format").value_or("jsonl")),
          after = count_from(arguments, "after", "give the seq of a record, or 0")] {
    export_log(audit_directory(current_caller()), format, after, print);
    return exit_code::yes;
  };
}

}  // namespace

const Command audit_export_command{.name = "audit export",
                                   .summary = "print the events for a collector, oldest first",
                                   .operands = "[RUN]",
                                   .options = audit_export_options,
                                   .prepare = prepare_audit_export};

}  // namespace sbx
