#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "core/audit/other_events.hpp"
#include "core/audit/run_event.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/escape.hpp"
#include "core/changes/run_box.hpp"
#include "core/inside/scratch.hpp"
#include "core/model/denial.hpp"
#include "core/net/summary.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/load.hpp"

namespace sbx {
namespace {

struct KnownDenials {
  Explanation explanation;
  bool was_traced = false;
  Strings hints;
  Strings options;
};

KnownDenials denials_of(const LogReader& log, const Json& run) {
  KnownDenials known;
  std::vector<Denial>& denials = known.explanation.denials;
  net::Summary network;
  Strings last_exec;
  bool has_connections = false;
  log.each_event(text_field(run, "id"), [&](const Json& event) {
    const std::string type = text_field(event, "type"), action = text_field(event, "action");
    if (event.contains("options")) known.options = list_field(event, "options");
    if (type == "exec") last_exec = list_field(event, "argv");
    if (type == "net") network.add(connection_in(event));
    if (type == "http") network.add_request(request_in(event));
    has_connections = has_connections || type == "net";
    if (type == "hint" && !(has_connections && text_field(event, "id") == "blocked-host"))
      known.hints.push_back(text_field(event, "text"));
    if (type == "denial") denials.push_back(denial_in(event));
    if (type == "denial" && action == "exec") {
      denials.back().subject = join(last_exec, " ").substr(0, 200);
      denials.back().other_cure =
          cat("stopped by ", text_field(event, "rule"), "; `sbx check` says which setting decides");
    }
    if (type == "file" && action == "git-config-dropped") {
      denials.push_back({"write",
                         text_field(event, "path"),
                         {},
                         1,
                         {},
                         "protected, so these were dropped: " + join(list_field(event, "keys"), ", "),
                         "filesystem.write",
                         {text_field(event, "path")},
                         "",
                         true});
    }
    if (type != "explanation") return;
    known.was_traced = true;
    known.explanation.withheld_variables = list_field(event, "withheld");
    known.explanation.overlooked = number_field(event, "overlooked").value_or(0);
    known.explanation.covers_files = event.value("files_traced", Json()) == true;
  });
  const Strings argv = list_field(run, "argv");
  if (!known.was_traced)
    std::ranges::move(network.denials(argv, [](int) { return Strings(); }), std::back_inserter(denials));
  for (Notice& notice : network.notices(argv, false)) known.hints.push_back(std::move(notice.text));
  return known;
}

Json denial_as_json(const Denial& denial) {
  Json object{{"action", denial.action}};
  set_text(object, "subject", denial.subject);
  set_texts(object, "names", denial.names);
  object["count"] = denial.count;
  set_texts(object, "programs", denial.programs);
  set_text(object, "reason", denial.reason);
  set_texts(object, "flags", denial.flags());
  object["policy"] = denial.entries.empty() ? Json() : Json(denial.policy_line());
  object["cure"] = denial.other_cure.empty() ? Json() : Json(denial.other_cure);
  object["sensitive"] = denial.is_sensitive;
  return object;
}

void print_why_as_json(const Json& run, const KnownDenials& known, const Strings& rerun) {
  Json object{{"run", run["id"]},      {"outcome", run["outcome"]},  {"error", run["error"]},
              {"limit", run["limit"]}, {"traced", known.was_traced}, {"denials", Json::array()}};
  for (const Denial& denial : known.explanation.denials) object["denials"].push_back(denial_as_json(denial));
  set_texts(object, "withheld", known.explanation.withheld_variables);
  set_texts(object, "hints", known.hints);
  set_texts(object, "explain_with", rerun);
  print(to_json_line(object) + '\n');
}

void print_why_as_text(const Json& run, const KnownDenials& known, const Strings& rerun) {
  Strings lines{cat("run ", short_id(text_field(run, "id")), " (", outcome_cell(run).text,
                    "): ", shell_join(list_field(run, "argv")))};
  const std::string error = text_field(run, "error"), limit = text_field(run, "limit");
  if (!error.empty()) lines.push_back(error);
  if (!limit.empty()) lines.push_back(limit_message(limit));
  if (run["outcome"] == "timed_out")
    lines.emplace_back("it ran out of time; raise limits.timeout or --timeout");
  if (known.was_traced || !known.explanation.denials.empty())
    std::ranges::move(lines_of(known.explanation, !has_failed(run) && !is_unfinished(run)),
                      std::back_inserter(lines));
  lines.insert(lines.end(), known.hints.begin(), known.hints.end());
  if (!rerun.empty()) {
    lines.emplace_back(
        "its files were not traced; to see what the sandbox hid or denied, run it with --explain:");
    lines.push_back("  " + shell_join(rerun));
  }
  for (const std::string& line : lines) print(printable(line) + '\n');
}

// Without these, the command would write to the workspace itself.
Strings holding_options_of(const LogReader& log, const std::string& id) {
  Strings options;
  log.each_event(id, [&](const Json& event) {
    if (text_field(event, "type") != "box") return;
    const std::string name = text_field(event, "box");
    options = name == review_box_name(id) ? Strings{"--review"} : Strings{"--box", name};
  });
  return options;
}

Command::Work prepare_why(const Arguments& arguments) {
  return [reference = arguments.operands.empty() ? "last" : arguments.operands[0],
          as_json = arguments.has("json")] {
    const Caller caller = current_caller();
    const LogReader log(audit_directory(caller));
    const Json run = log.run(resolve_run(log, reference, caller));
    KnownDenials known = denials_of(log, run);
    for (const Denial& denial : is_unfinished(run) ? known.explanation.denials : std::vector<Denial>()) {
      if (denial.key == "network.allow")
        known.hints.push_back(
            shell_join({"sbx", "allow", short_id(text_field(run, "id")), denial.entries[0]}) +
            " adds that host to a running allowlist");
    }
    Strings rerun;
    if (!known.was_traced && run["allowed"] == true) {
      rerun = {"sbx", "run", "--explain"};
      if (const std::string directory = text_field(run, "cwd"); directory != current_directory())
        rerun.insert(rerun.end(), {"-C", directory});
      rerun.insert(rerun.end(), known.options.begin(), known.options.end());
      std::ranges::move(holding_options_of(log, text_field(run, "id")), std::back_inserter(rerun));
      rerun.emplace_back("--");
      std::ranges::move(list_field(run, "argv"), std::back_inserter(rerun));
    }
    (as_json ? print_why_as_json : print_why_as_text)(run, known, rerun);
    return exit_code::yes;
  };
}

}  // namespace

const Command why_command{.name = "why",
                          .summary = "show what a run was denied, and what would allow it",
                          .operands = "[RUN]",
                          .options = [] { return std::vector{json_option}; },
                          .prepare = prepare_why};

}  // namespace sbx
