#include "core/audit/export/otlp.hpp"

#include <sys/utsname.h>

#include <nlohmann/json.hpp>

#include "core/audit/run_record.hpp"
#include "core/base/time.hpp"

namespace sbx {
namespace {

// No record of sbx nests this deep, but an edited one could exhaust the stack.
constexpr int deepest_value = 8;

// OTLP spells 64-bit integers as strings, and enumerations as numbers.
constexpr std::string_view info_severity = R"("severityNumber":9,"severityText":"INFO")";
constexpr std::string_view warning_severity = R"("severityNumber":13,"severityText":"WARN")";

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

bool is_warning(const Json& event, std::string_view type) {
  // Not by `allowed`, which is also false while a run awaits its approval.
  if (holds_facts(event) || holds_end(event)) {
    const std::string outcome = text_field(event, "outcome");
    return outcome == "refused" || outcome == "failed";
  }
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
             is_warning(event, type) ? warning_severity : info_severity, R"(,"eventName":)",
             to_json_line("sbx." + type), R"(,"body":)", any_value(record, 0), R"(,"attributes":)",
             key_values(event, "sbx.", 0), '}');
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

}  // namespace sbx
