#include <poll.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "core/audit/log_follower.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/messages.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/load.hpp"

namespace sbx {
namespace {

struct TailRequest {
  std::int64_t backlog = 0;
  bool follows = false;
  bool as_json = false;
};

// False once nobody reads the output any longer, as after `| head`.
bool pause_for_events() {
  constexpr int pause_ms = 100;
  pollfd output{.fd = STDOUT_FILENO};
  return ::poll(&output, 1, pause_ms) <= 0;
}

void print_entries(const std::vector<LogFollower::Entry>& entries, bool as_json, Table& table) {
  std::string json;
  for (const auto& [seq, record] : entries) {
    const Json event = parse_record(record);
    if (event.is_null()) {
      warn(cat("record ", seq, " is not a JSON object; check the log with `sbx audit verify`"));
    } else if (as_json) {
      json += to_json_line(event) + '\n';
    } else {
      table.add({{cat(seq)},
                 {time_text(event, "time")},
                 {short_id(text_field(event, "run"))},
                 {text_field(event, "type")},
                 event_cell(event)});
    }
  }
  print(as_json ? json : table.take_lines());
}

int tail_log(const TailRequest& request) {
  LogFollower log(audit_directory(current_caller()), request.backlog);
  Table table({{"SEQ", true, 3}, {"TIME", false, 2}, {"RUN", false, 1}, {"EVENT"}, {"DETAILS"}});
  while (true) {
    std::vector<LogFollower::Entry> entries = log.next();
    if (!request.follows)
      std::erase_if(entries, [&log](const auto& entry) { return entry.seq > log.end_at_start(); });
    print_entries(entries, request.as_json, table);
    if (entries.empty() && !(request.follows && pause_for_events())) return exit_code::yes;
  }
}

std::vector<Option> audit_tail_options() {
  return {{"follow", "", "go on printing events as they come", 'f'},
          {"lines", "N", "start with the last N events (default 10)", 'n'},
          json_option};
}

Command::Work prepare_audit_tail(const Arguments& arguments) {
  constexpr std::int64_t default_backlog = 10;
  const TailRequest request{
      .backlog = count_from(arguments, "lines", "give a number of events").value_or(default_backlog),
      .follows = arguments.has("follow"),
      .as_json = arguments.has("json")};
  return [request] { return tail_log(request); };
}

}  // namespace

const Command audit_tail_command{.name = "audit tail",
                                 .summary = "print the newest events, or follow them",
                                 .options = audit_tail_options,
                                 .prepare = prepare_audit_tail};

}  // namespace sbx
