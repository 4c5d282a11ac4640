#include "core/audit/export/csv.hpp"

#include <nlohmann/json.hpp>

#include "core/audit/run_record.hpp"
#include "core/base/escape.hpp"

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

}  // namespace sbx
