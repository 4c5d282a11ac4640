#include <array>
#include <nlohmann/json.hpp>
#include "cli/commands.hpp"
#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_story.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "cli/context.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/changes/undo/listing.hpp"
#include "core/redact/redactor.hpp"
#include "policy/config/load.hpp"
#include "policy/tools/tools.hpp"
#include "report_page.hpp"

namespace sbx {
namespace {

// The page shows text and never reads it as markup, but a character that reorders or hides others could still
// lie.
Json shown(std::string_view text) {
  constexpr std::size_t longest = 2000;
  return printable(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

Json each_shown(const Strings& texts) {
  Json list = Json::array();
  for (const std::string& text : texts) list.push_back(shown(text));
  return list;
}

// A script reads better without the shell around it, and its quotes.
std::string script_of_run(const Json& record) {
  const Strings argv = list_field(record, "argv");
  return argv.size() == 3 && (argv[0] == "bash" || argv[0] == "sh") && argv[1] == "-c"
             ? argv[2]
             : command_of_run(record);
}

// The lines of a patch have a sign before them, where the redactor expects none.
std::string redacted_patch(std::string_view part, const Redactor& redactor) {
  std::string text, signs;
  for (const std::string_view line : split(part, '\n')) {
    const bool has_sign = line.starts_with('+') || line.starts_with('-') || line.starts_with(' ');
    signs += has_sign ? line[0] : '\0';
    text += cat(line.substr(has_sign ? 1 : 0), '\n');
  }
  const Redacted clean = redactor.text(text);
  const std::vector<std::string_view> lines = split(clean.bytes(), '\n');
  // A key that spans lines has become one mark.
  if (lines.size() != signs.size() + 1)
    return cat(redactor.text(split(part, '\n')[0]).bytes(), '\n', redaction_mark, '\n');
  std::string result;
  for (std::size_t i = 0; i + 1 < signs.size(); ++i)
    result += cat(signs[i] != 0 ? cat(signs[i]) : "", lines[i], '\n');
  return result;
}

// A hunk shows too little of these for the redactor to tell what it is.
bool is_file_of_secrets(const std::string& path) {
  const std::string name = to_lower(base_name(path));
  const auto has_that_name = [&name](std::string_view credential) {
    return base_name(credential).size() > 1 && base_name(credential).starts_with('.') &&
           base_name(credential) == name;
  };
  return mentions(name, ".env") || name.starts_with("env.") || mentions(name, "credential") ||
         mentions(name, "secret") || name.ends_with(".pem") || name.ends_with(".key") ||
         std::ranges::any_of(tools::all<&tools::Tool::credentials>(), has_that_name);
}

class ReportData {
 public:
  ReportData(const LogReader& log, const Caller& caller, bool has_diffs)
      : log_(log), caller_(caller), has_diffs_(has_diffs) {
    if (log.is_export()) return;
    policy_ = load_policy({}, caller, {.directory = current_directory()});
    redactor_ = redactor_for(*policy_, caller);
  }

  Json of(const Json& record) const {
    Json programs = Json::array(), events = Json::array();
    RunStory story(log_, record, [&](const Json& event) {
      const std::string type = text_field(event, "type");
      if (type == "exec") {
        programs.push_back({number_field(event, "id").value_or(0), number_field(event, "parent").value_or(0),
                            number_field(event, "at_ms").value_or(0), shown(text_field(event, "risk")),
                            exec_cell(event).style.has_value(), shown(base_name(text_field(event, "path"))),
                            shown(exec_cell(event).text)});
      } else if (!type.starts_with("run.") &&
                 !contains(std::array{"change", "net", "output", "hint"}, type)) {
        events.push_back({shown(text_field(event, "time")), shown(type), shown(event_cell(event).text)});
      }
    });
    // A run that was killed has not got as far as logging them.
    if (const auto kept = text_field(record, "outcome") == "lost" && !log_.is_export() ? recording_of(record)
                                                                                       : std::nullopt) {
      story.changes = undo::list_changes(kept->changes);
      for (FileChange& change : story.changes)
        change = {redactor_->text(change.path).bytes(),
                  change.change,
                  redactor_->text(change.from).bytes(),
                  change.exec,
                  change.count,
                  change.is_directory,
                  change.is_lost};
    }
    Json run{{"command", shown(script_of_run(record))},
             {"outcome", shown(outcome_cell(record).text)},
             {"failed", has_failed(record)},
             {"took", duration_text(record, "duration_ms")},
             {"duration_ms", number_field(record, "duration_ms").value_or(0)},
             {"changes", number_field(record, "changes") ? record["changes"] : Json()},
             {"attention", each_shown(list_field(record, "attention"))},
             {"concerns", each_shown(story.concerns)},
             {"tags", each_shown(table_field(record, "tags"))}};
    for (const char* key : {"id", "name", "session", "started", "user", "via", "cwd", "workspace", "risk",
                            "approver", "backend", "error"})
      run[key] = shown(text_field(record, key));
    run["programs"] = std::move(programs);
    run["events"] = std::move(events);
    add_files_and_hosts(run, story, text_field(record, "workspace"));
    if (has_diffs_ && !story.changes.empty()) run["patch"] = patch_of(record);
    return run;
  }

 private:
  static void add_files_and_hosts(Json& run, const RunStory& story, const std::string& workspace) {
    run["files"] = run["hosts"] = Json::array();
    for (const FileChange& change : story.changes) {
      const auto program = story.programs.find(change.exec);
      run["files"].push_back({shown(change.change), shown(change_subject(change, workspace)),
                              shown(program == story.programs.end() ? "" : program->second)});
    }
    for (const auto& [name, host] : story.hosts)
      run["hosts"].push_back({shown(trim(name)), shown(host.block), host.connections, host.bytes});
  }

  std::optional<undo::Recording> recording_of(const Json& record) const {
    return undo::open_recording({caller_.state_dir, text_field(record, "id"), text_field(record, "workspace"),
                                 caller_.home, policy_->undo});
  }

  std::string patch_of(const Json& record) const {
    constexpr std::size_t largest = 2 << 20;
    const std::optional<undo::Recording> recording = recording_of(record);
    if (!recording) return "The files of this run are no longer kept.\n";
    std::string patch;
    std::int64_t left_out = 0;
    const auto add = [&](const std::string& path, const std::string& part) {
      if (part.empty()) return;
      const bool fits = patch.size() + part.size() <= largest &&
                        recording->changes.entries.at(path).is_shareable && !is_file_of_secrets(path);
      fits ? void(patch += redacted_patch(part, *redactor_)) : void(++left_out);
    };
    const Strings missing = undo::write_patch(*recording, {}, text_field(record, "workspace"), add);
    // Not by name, which may be the secret.
    if ((left_out += std::ssize(missing)) > 0)
      patch += cat("Left out: ", with_noun(left_out, "file"), " that may hold secrets, or are too large.\n");
    return printable_lines(patch);
  }

  const LogReader& log_;
  const Caller& caller_;
  bool has_diffs_;
  std::optional<Policy> policy_;
  std::unique_ptr<Redactor> redactor_;
};

// Its own script and style may run, and nothing may be fetched.
std::string page_around_data() {
  const auto source = [](std::string_view text) { return cat("'sha256-", to_base64(sha256(text)), '\''); };
  const std::string policy = cat("default-src 'none'; base-uri 'none'; form-action 'none'; script-src ",
                                 source(report_script), "; style-src ", source(report_style));
  return replace_all(replace_all(replace_all(report_page, "{policy}", policy), "{style}", report_style),
                     "{script}", report_script);
}

int print_report(const Arguments& arguments, const RunFilter& filter) {
  const Caller caller = current_caller();
  const LogReader log = log_named_by(arguments, caller);
  const ReportData data(log, caller, arguments.has("diffs"));
  const std::optional<Json> one =
      arguments.operands.empty() ? std::nullopt
                                 : std::optional(log.run(resolve_run(log, arguments.operands[0], caller)));
  const bool as_json = arguments.has("json");
  const std::string page = as_json ? "" : page_around_data();
  constexpr std::string_view place = "{runs}";
  const std::size_t at = page.find(place);
  if (!as_json) print(page.substr(0, at));
  const auto add = [&](const Json& record) {
    const std::string line = to_json_line(data.of(record)) + '\n';
    // Only a less-than sign can end the element that holds this.
    print(as_json ? line : replace_all(line, "<", "\\u003c"));
  };
  one ? add(*one) : log.each_run(filter, add);
  if (!as_json) print(page.substr(at + place.size()));
  return exit_code::yes;
}

std::vector<Option> audit_report_options() {
  std::vector<Option> options = run_filter_options();
  std::ranges::find(options, "limit", &Option::name)->help = "only the newest N runs (default: all)";
  options.push_back({"diffs", "", "add the patches, redacted"});
  options.push_back({"json", "", "print the page's data instead"});
  return options;
}

Command::Work prepare_audit_report(const Arguments& arguments) {
  const auto is_filter = [](const auto& option) {
    return !contains(std::array{"from", "diffs", "json"}, option.first);
  };
  if (!arguments.operands.empty() && std::ranges::any_of(arguments.options, is_filter))
    throw Error("both a RUN and a filter were given", "give one");
  if (arguments.has("from") && arguments.has("diffs"))
    throw Error("--diffs cannot go with --from", "an export holds no file's content");
  RunFilter filter = run_filter_from(arguments, current_caller());
  if (!arguments.has("limit")) filter.limit = 0;
  return [arguments, filter] { return print_report(arguments, filter); };
}

}  // namespace

const Command audit_report_command{.name = "audit report",
                                   .summary = "print a web page of runs, with what needs attention first",
                                   .operands = "[RUN]",
                                   .options = audit_report_options,
                                   .prepare = prepare_audit_report};

}  // namespace sbx
