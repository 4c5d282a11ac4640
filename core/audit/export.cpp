#include "core/audit/export.hpp"

#include <sys/utsname.h>

#include <array>
#include <nlohmann/json.hpp>

#include "core/audit/log_reader.hpp"
#include "core/audit/run_record.hpp"
#include "core/audit/schema.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/base/time.hpp"

namespace sbx {
namespace {

// The whole record follows these, for the fields that have no column.
constexpr std::string_view csv_fields[] = {"seq",     "time",      "type",    "run",       "user",
                                           "cwd",     "workspace", "argv",    "risk",      "decision",
                                           "allowed", "backend",   "outcome", "exit_code", "duration_ms"};

std::string csv_cell(std::string_view bytes) {
  std::string text = printable(bytes);
  if (const std::string_view start = trim(text); !start.empty() && mentions("=+-@", start.substr(0, 1)))
    text.insert(0, "'");
  // In many locales, spreadsheets split at semicolons.
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  return cat('"', replace_all(text, "\"", "\"\""), '"');
}

std::string csv_field(const Json& event, std::string_view key) {
  const auto value = event.find(key);
  if (value == event.end()) return {};
  if (value->is_number() || value->is_boolean()) return value->dump();
  return csv_cell(value->is_array() ? shell_join(list_field(event, key)) : text_field(event, key));
}

}  // namespace

std::string csv_header() {
  return cat(join(Strings(std::begin(csv_fields), std::end(csv_fields)), ","), ",record\r\n");
}

std::string csv_row(std::string_view record) {
  const Json event = parse_record(record);
  std::string row;
  for (const std::string_view key : csv_fields) row.append(csv_field(event, key)) += ',';
  return row.append(csv_cell(record)).append("\r\n");
}

namespace {

// No record of sbx nests this deep, but an edited one could exhaust the stack.
constexpr int deepest_value = 8;

// OTLP spells 64-bit integers as strings, and enumerations as numbers.
constexpr std::string_view info_severity = R"("severityNumber":9,"severityText":"INFO")";
constexpr std::string_view warning_severity = R"("severityNumber":13,"severityText":"WARN")";
constexpr std::string_view error_severity = R"("severityNumber":17,"severityText":"ERROR")";

std::string any_value(const Json& value, int depth);

std::string key_values(const Json& object, std::string_view prefix, int depth) {
  if (!object.is_object()) return "[]";
  Strings pairs;
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    if (!value.is_null())
      pairs.push_back(
          cat(R"({"key":)", to_json_line(cat(prefix, key)), R"(,"value":)", any_value(value, depth), '}'));
  }
  return cat('[', join(pairs, ","), ']');
}

std::string any_value(const Json& value, int depth) {
  if (value.is_string()) return cat(R"({"stringValue":)", to_json_line(value), '}');
  if (value.is_boolean()) return cat(R"({"boolValue":)", value.dump(), '}');
  if (value.is_number_integer()) return cat(R"({"intValue":")", value.get<std::int64_t>(), R"("})");
  if (value.is_number()) return cat(R"({"doubleValue":)", value.dump(), '}');
  if (value.is_null() || depth == deepest_value) return "{}";
  if (value.is_object()) return cat(R"({"kvlistValue":{"values":)", key_values(value, "", depth + 1), "}}");
  Strings items;
  for (const Json& item : value) items.push_back(any_value(item, depth + 1));
  return cat(R"({"arrayValue":{"values":[)", join(items, ","), "]}}");
}

// What would have wrecked the machine, and what the log itself has lost.
bool is_error(const Json& event, std::string_view type) {
  return text_field(event, "risk") == "critical" || event.contains("lost_events") ||
         (type == "prune" && event.contains("fault"));
}

bool is_warning(const Json& event, std::string_view type) {
  // Not by `allowed`, which is also false while a run awaits its approval.
  if (holds_facts(event) || holds_end(event)) {
    const std::string outcome = text_field(event, "outcome");
    return contains(std::array{"refused", "failed", "timed_out", "limit"}, outcome) ||
           !list_field(event, "attention").empty();
  }
  const std::string action = text_field(event, "action");
  if (type == "file")
    return mentions(action, "-path-") || action == "git-config-dropped" || action.starts_with("repository-");
  if (type == "hint" || (type == "exec" && text_field(event, "risk") == "high") || event.contains("kept"))
    return true;
  const auto allowed = event.find("allowed");
  return type == "denial" || (allowed != event.end() && *allowed == false);
}

std::string log_record(const std::string& record) {
  const Json event = parse_record(record);
  const std::string type = text_field(event, "type");
  // 0 stands for an unknown time.
  const std::int64_t milliseconds =
      parse_time(text_field(event, "time")).value_or(Time()).time_since_epoch().count();
  const std::string nanoseconds = milliseconds > 0 ? cat('"', milliseconds, "000000\"") : "\"0\"";
  return cat(R"({"timeUnixNano":)", nanoseconds, R"(,"observedTimeUnixNano":)", nanoseconds, ',',
             is_error(event, type)     ? error_severity
             : is_warning(event, type) ? warning_severity
                                       : info_severity,
             R"(,"eventName":)", to_json_line("sbx." + type), R"(,"body":)", any_value(record, 0),
             R"(,"attributes":)", key_values(event, "sbx.", 0), '}');
}

}  // namespace

std::string otlp_request(const Strings& records) {
  utsname machine{};
  ::uname(&machine);
  const Json resource{{"service.name", "sbx"}, {"host.name", std::string(machine.nodename)}};
  Strings entries;
  for (const std::string& record : records) entries.push_back(log_record(record));
  return cat(R"({"resourceLogs":[{"resource":{"attributes":)", key_values(resource, "", 0),
             R"(},"scopeLogs":[{"scope":{"name":"sbx.audit"},"logRecords":[)", join(entries, ","), "]}]}]}");
}

namespace {

// A page is one OTLP request, and collectors commonly take 4 MB.
constexpr std::size_t most_page_records = 512;
constexpr std::size_t most_page_bytes = 256 << 10;

// Moves REACHED to the last record given.
Strings next_page(Database& database, std::int64_t& reached, std::int64_t last) {
  const Database::Transaction transaction(database, Database::Access::read);
  if (head_of(database).pruned > reached)
    throw Error(cat("the records after ", reached, " were pruned during the export"), "export again");
  Strings records;
  Database::Rows rows =
      database.query("SELECT seq,record FROM events WHERE seq>? AND seq<=? ORDER BY seq", {reached, last});
  for (std::size_t size = 0; size < most_page_bytes && records.size() < most_page_records && rows.next();) {
    reached = rows.number(0);
    size += records.emplace_back(rows.text(1)).size();
  }
  return records;
}

std::string page_text(const Strings& records, ExportFormat format) {
  if (format == ExportFormat::otlp) return otlp_request(records) + '\n';
  if (format == ExportFormat::jsonl) return join(records, "\n") + '\n';
  std::string rows;
  for (const std::string& record : records) rows += csv_row(record);
  return rows;
}

// A collector that resumes must learn of what it will never get.
void warn_of_gap(std::int64_t after, const Head& head) {
  if (after < head.pruned) warn(cat("records ", after + 1, " to ", head.pruned, " are pruned"));
  if (after > head.seq)
    warn(cat("the log has only ", head.seq, " records, not ", after, "; it may be a new one"));
}

}  // namespace

void export_log(const std::string& directory, ExportFormat format, std::optional<std::int64_t> after,
                const std::function<void(std::string_view)>& write) {
  const std::unique_ptr<Database> database = open_log_if_present(log_path(directory));
  const Head head = database ? head_of(*database) : Head();
  if (after) warn_of_gap(*after, head);
  if (format == ExportFormat::csv) write(csv_header());
  for (std::int64_t reached = std::max(after.value_or(0), head.pruned); reached < head.seq;) {
    const Strings records = next_page(*database, reached, head.seq);
    if (records.empty()) {
      throw damaged_log_error(database->path(), cat("the records after ", reached, " are missing"));
    }
    write(page_text(records, format));
  }
}

}  // namespace sbx
