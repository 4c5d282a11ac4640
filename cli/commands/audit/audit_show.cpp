#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/commands/audit/exec_tree.hpp"
#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/escape.hpp"
#include "core/sys/caller.hpp"

namespace sbx {
namespace {

struct OutputTotals {
  void add(const Json& event) {
    is_recorded = true;
    (text_field(event, "stream") == "stderr" ? err : out) += text_field(event, "data").size();
    dropped += static_cast<Bytes>(number_field(event, "dropped").value_or(0));
  }

  std::string lines(const std::string& id) const {
    if (!is_recorded) return {};
    std::string text = cat("Output: ", size_text(out), " on stdout, ", size_text(err), " on stderr");
    if (dropped > 0) text += cat(", ", size_text(dropped), " more not recorded");
    return cat(text, "\nPlay it with: sbx audit replay ", shell_quote(id), '\n');
  }

  bool is_recorded = false;
  Bytes out = 0, err = 0, dropped = 0;
};

void print_run_as_text(const LogReader& log, const std::string& id) {
  const std::string fields = field_lines(log.run(id));
  Table events({{"SEQ", true, 1}, {"TIME", false, 2}, {"EVENT"}, {"DETAILS"}});
  ExecTree programs;
  OutputTotals output;
  log.each_event(id, [&](const Json& event) {
    const std::string type = text_field(event, "type");
    if (type == "exec") return programs.add(event);
    if (type == "output") return output.add(event);
    events.add({{cat(number_field(event, "seq").value_or(0))},
                {time_text(event, "time")},
                {type},
                event_cell(event)});
  });
  print(fields);
  for (const std::string& part :
       {events.take_lines(), programs.lines(terminal_width(), locale_is_utf8()), output.lines(id)}) {
    if (!part.empty()) print('\n' + part);
  }
}

// Event by event, because a large build has more of them than should be held at once.
void print_run_as_json(const LogReader& log, const std::string& id) {
  constexpr std::size_t bytes_at_once = 65536;
  std::string text = to_json_line(log.run(id));
  text.pop_back();
  text += R"(,"events":[)";
  std::string_view separator;
  log.each_event(id, [&](const Json& event) {
    text.append(std::exchange(separator, ",")).append(to_json_line(event));
    if (text.size() >= bytes_at_once) print(std::exchange(text, {}));
  });
  print(text + "]}\n");
}

std::vector<Option> audit_show_options() { return {from_option, json_option}; }

Command::Work prepare_audit_show(const Arguments& arguments) {
  return [arguments, reference = arguments.operands[0], as_json = arguments.has("json")] {
    const Caller caller = current_caller();
    const LogReader log = log_named_by(arguments, caller);
    (as_json ? print_run_as_json : print_run_as_text)(log, resolve_run(log, reference, caller));
    return exit_code::yes;
  };
}

}  // namespace

const Command audit_show_command{.name = "audit show",
                                 .summary = "show one run, its events and its tree of programs",
                                 .operands = "RUN",
                                 .options = audit_show_options,
                                 .prepare = prepare_audit_show};

}  // namespace sbx
