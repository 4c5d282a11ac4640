#include "cli/commands/audit/run_text.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

#include "cli/commands/audit/wrapped_command.hpp"
#include "cli/output/print.hpp"
#include "core/audit/run_event.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/base/time.hpp"
#include "core/changes/undo/listing.hpp"
#include "core/net/address.hpp"
#include "core/net/host_rules.hpp"
#include "core/sys/signals.hpp"

namespace sbx {
namespace {

std::string signal_text(std::int64_t number) {
  const std::string_view name = signal_name(static_cast<int>(number));
  return !name.empty() ? cat("SIG", name) : cat("signal ", number);
}

std::string decision_text(const Json& run) {
  std::string text = text_field(run, "decision");
  if (const std::string rule = text_field(run, "rule"); !rule.empty()) text += cat(" (", rule, ')');
  if (const std::string by = text_field(run, "approver"); !by.empty()) text += cat(", approved by ", by);
  return text;
}

std::string usage_text(const Json& run) {
  const std::optional<std::int64_t> memory = number_field(run, "max_rss_kb");
  if (!memory) return {};
  return cat(duration_text(run, "duration_ms"), " (", duration_text(run, "cpu_ms"), " of CPU, ",
             *memory / 1024 + (*memory % 1024 > 0 ? 1 : 0), "M of memory)");
}

// For any type of event, also one from a later version.
std::string own_fields_text(const Json& event) {
  constexpr std::string_view common[] = {"v", "seq", "time", "type", "run", "prev"};
  Strings parts;
  for (const auto& [key, value] : event.get_ref<const Json::object_t&>()) {
    if (contains(common, key) || key.ends_with("_base64") || value.is_null()) continue;
    parts.push_back(
        cat(key, '=', value.is_string() ? shell_quote(text_field(event, key)) : to_json_line(value)));
  }
  return join(parts, " ");
}

std::string output_text(const Json& event) {
  if (const auto dropped = number_field(event, "dropped"))
    return cat(size_text(static_cast<Bytes>(*dropped)), " not recorded");
  return cat(size_text(text_field(event, "data").size()), " on ", text_field(event, "stream"));
}

bool has_flag(const Json& event, const char* key, bool value) {
  return event.contains(key) && event[key] == value;
}

Cell net_cell(const Json& event) {
  const std::optional<std::int64_t> port = number_field(event, "port");
  const std::string host = text_field(event, "host"), error = text_field(event, "error");
  const std::string target = port ? net::with_port(host, static_cast<int>(*port)) : host;
  if (has_flag(event, "allowed", false))
    return {cat("BLOCKED ", target, " (", error.empty() ? text_field(event, "reason") : error, ')'),
            Style::red};
  if (!error.empty()) return {cat(target, ": ", error), Style::yellow};
  if (!port) return {cat("looked up ", host)};
  const auto size = [&event](std::string_view key) {
    return size_text(static_cast<Bytes>(number_field(event, key).value_or(0)));
  };
  const Strings secrets = list_field(event, "secrets");
  return {cat(has_flag(event, "inbound", true) ? "to published " : "", target, ", sent ", size("bytes_sent"),
              ", received ", size("bytes_received"), secrets.empty() ? "" : ", with ", join(secrets, ", "))};
}

Cell http_cell(const Json& event) {
  const HttpEvent request = request_in(event);
  const std::string text = cat(request.method, ' ', net::pattern_for(request.host, request.port),
                               request.path, request.program.empty() ? "" : ", by ", request.program);
  if (!request.refusal.empty()) return {cat("BLOCKED ", text, " (", request.refusal, ')'), Style::red};
  return request.status != 0 ? Cell{cat(request.status, ' ', text)}
                             : Cell{cat("unanswered: ", text), Style::yellow};
}

Cell credential_cell(const Json& event) {
  const std::string host = text_field(event, "host"), source = text_field(event, "source");
  const std::string text = cat(text_field(event, "kind"), host.empty() ? "" : " to ", host, ": ",
                               text_field(event, "use"), source.empty() ? "" : cat(" (", source, ')'));
  return has_flag(event, "allowed", false) ? Cell{cat("REFUSED ", text), Style::red} : Cell{text};
}

}  // namespace

std::string short_id(std::string_view id) {
  // Among a million runs, one prefix in a million is then not unique.
  constexpr std::size_t shown_length = 10;
  return std::string(id.substr(0, shown_length));
}

std::string size_text(Bytes size) {
  if (size < 1024) return cat(size, size == 1 ? " byte" : " bytes");
  std::size_t unit = 0;
  for (; size >= 1024 * 1024; size /= 1024) ++unit;
  return cat(size / 1024, '.', size % 1024 * 10 / 1024, "KMGTPE"[unit]);
}

Cell outcome_cell(const Json& record) {
  const std::string outcome = text_field(record, "outcome");
  const Style style = is_unfinished(record) ? Style::yellow : has_failed(record) ? Style::red : Style::green;
  if (const auto code = number_field(record, "exit_code")) return {cat("exit ", *code), style};
  if (const auto signal = number_field(record, "signal")) return {signal_text(*signal), style};
  if (outcome == "limit") return {cat(text_field(record, "limit"), " limit"), style};
  return {outcome, style};
}

Cell risk_cell(const Json& record) {
  Cell cell{text_field(record, "risk")};
  if (cell.text == "high") cell.style = Style::yellow;
  if (cell.text == "critical") cell.style = Style::red;
  return cell;
}

std::string time_text(const Json& record, std::string_view key) {
  const std::optional<Time> time = parse_time(text_field(record, key));
  return time ? format_local_time(*time) : std::string();
}

std::string duration_text(const Json& record, std::string_view key) {
  const std::optional<std::int64_t> ms = number_field(record, key);
  if (!ms) return {};
  if (*ms < 1000) return cat(*ms, "ms");
  if (*ms < 60'000) return cat(*ms / 1000, '.', *ms % 1000 / 100, 's');
  return format_duration(Duration(*ms - *ms % (*ms < 3'600'000 ? 1000 : 60'000)));
}

std::string command_text(const Strings& argv) {
  const std::optional<std::string> script = script_within_wrapper(argv);
  return script ? "(wrapped) " + printable(*script) : shell_join(argv);
}

std::string command_of_run(const Json& record) {
  const Strings argv = list_field(record, "argv");
  const std::string via = text_field(record, "via");
  if (argv.size() < 3 || (via != "mcp" && (via != "hook" || argv[1] != "-c"))) return command_text(argv);
  // A file tool's script is sbx's own, and has the tool's name as its $0.
  return argv[1] == "-ec" ? shell_join({argv.begin() + 3, argv.end()}) : printable(argv.back());
}

// What matters most comes first, because the end may be cut off.
Cell exec_cell(const Json& exec) {
  const Strings argv = list_field(exec, "argv");
  const std::string path = text_field(exec, "path");
  std::string text = argv.empty() ? cat(shell_quote(path), " (arguments unknown)") : command_text(argv);
  // A program is free to give itself any name.
  if (!argv.empty() && !path.empty() && base_name(argv[0]) != base_name(path))
    text = cat('(', shell_quote(path), ") ", text);
  if (has_flag(exec, "truncated", true)) text += " (cut short)";
  if (!has_flag(exec, "allowed", false)) return {text};
  const std::string rule = text_field(exec, "rule");
  return {cat("REFUSED ", text, rule.empty() ? "" : cat(" (", rule, ')')), Style::red};
}

std::string changes_text(const Json& run) {
  const std::optional<std::int64_t> count = number_field(run, "changes");
  return count ? cat(*count) : "";
}

std::string change_subject(const FileChange& change, const std::string& workspace) {
  const auto name = [&](const std::string& path) {
    return cat(undo::shown_path(path, workspace), change.is_directory ? "/" : "");
  };
  const std::string sum = change.count == 0 ? "" : with_noun(change.count, "path") + " in ";
  return cat(change.from.empty() ? "" : name(change.from) + " -> ", sum, name(change.path),
             change.is_lost ? " (not kept)" : "");
}

Cell change_cell(const FileChange& change, const std::string& workspace) {
  return {cat(change.change, ' ', change_subject(change, workspace)),
          change.is_lost ? std::optional(Style::yellow) : std::nullopt};
}

Cell event_cell(const Json& event) {
  const std::string type = text_field(event, "type");
  if (type == "exec") return exec_cell(event);
  if (type == "net") return net_cell(event);
  if (type == "http") return http_cell(event);
  if (type == "credential") return credential_cell(event);
  if (type == "change") return change_cell(change_in(event), "");
  if (type == "output") return {output_text(event)};
  if (holds_end(event)) return outcome_cell(event);
  if (event.contains("granted")) {
    const std::string by = text_field(event, "by");
    const std::optional<std::int64_t> exec = number_field(event, "exec");
    return {cat(event["granted"] == true ? "granted" : "not granted", by.empty() ? "" : " by ", by,
                exec ? cat(", for exec ", *exec) : "", event.contains("host") ? ", for " : "",
                text_field(event, "host"))};
  }
  return {holds_facts(event) ? command_of_run(event) : own_fields_text(event)};
}

std::string field_lines(const Json& run) {
  const auto plain = [&run](std::string_view key) { return Cell{text_field(run, key)}; };
  const std::pair<std::string_view, Cell> fields[] = {
      {"run", plain("id")},
      {"name", plain("name")},
      {"session", plain("session")},
      {"command", {command_of_run(run)}},
      {"outcome", outcome_cell(run)},
      {"error", plain("error")},
      {"started", {time_text(run, "started")}},
      {"took", {usage_text(run)}},
      {"user", plain("user")},
      {"via", plain("via")},
      {"directory", plain("cwd")},
      {"workspace", plain("workspace")},
      {"risk", risk_cell(run)},
      {"decision", {decision_text(run)}},
      {"backend", plain("backend")},
      {"gaps", {join(list_field(run, "gaps"), ", ")}},
      {"attention", {join(list_field(run, "attention"), ", ")}},
      {"changes", {changes_text(run)}},
      {"policy", plain("policy_sha256")},
      {"tags", {shell_join(table_field(run, "tags"))}}};
  std::string text;
  for (const auto& [label, cell] : fields) {
    if (cell.text.empty()) continue;
    const std::string value = printable(cell.text);
    text += labelled_line(label, cell.style ? styled(*cell.style, value) : value);
  }
  return text;
}

}  // namespace sbx
