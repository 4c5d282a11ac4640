#include "core/audit/run_record.hpp"

#include <nlohmann/json.hpp>

#include "core/base/digest.hpp"

namespace sbx {
namespace {

enum class Source { facts, end };

struct RecordField {
  std::string_view key;
  Source source = Source::facts;
};

// clang-format off
constexpr RecordField record_fields[] = {
    {"name"}, {"started"}, {"user"}, {"cwd"}, {"workspace"}, {"argv"}, {"risk"}, {"decision"}, {"allowed"},
    {"approved"}, {"via"}, {"approver"}, {"rule"}, {"error", Source::end}, {"backend"}, {"gaps"},
    {"policy_sha256"}, {"tags"}, {"outcome", Source::end}, {"exit_code", Source::end}, {"signal", Source::end},
    {"limit", Source::end}, {"duration_ms", Source::end}, {"cpu_ms", Source::end}, {"max_rss_kb", Source::end},
    {"output_dropped", Source::end}, {"attempt"}, {"retry_of"}, {"attention", Source::end},
    {"changes", Source::end}, {"session"}};
// clang-format on

}  // namespace

bool holds_facts(const Json& event) {
  return holds_facts(text_field(event, "type"), [&event](const char* key) { return event.contains(key); });
}

bool holds_end(const Json& event) {
  return holds_end(text_field(event, "type"), [&event](const char* key) { return event.contains(key); });
}

std::string_view unfinished_outcome(std::string_view type) {
  return type == "run.start" ? "running" : "waiting";
}

bool is_unfinished_outcome(std::string_view outcome) { return outcome == "running" || outcome == "waiting"; }

Json run_record(const Json& facts, const Json& end) {
  Json record = Json::object();
  auto& fields = record.get_ref<Json::object_t&>();
  fields.reserve(std::size(record_fields) + 1);
  fields.emplace_back("id", text_field(facts, "run"));
  for (const auto& [key, source] : record_fields) {
    const Json& event = source == Source::facts ? facts : end;
    const Json* value = find_field(event, key);
    fields.emplace_back(key, value != nullptr ? *value : Json());
    const std::string sibling = cat(key, "_base64");
    if (const Json* encoded = find_field(event, sibling)) fields.emplace_back(sibling, *encoded);
  }
  if (end.is_null()) record["outcome"] = unfinished_outcome(text_field(facts, "type"));
  return record;
}

bool is_unfinished(const Json& record) { return is_unfinished_outcome(text_field(record, "outcome")); }

bool is_sessions_own(const Json& record) { return text_field(record, "via") == "session"; }

bool has_failed(const Json& record) {
  return !is_unfinished(record) && number_field(record, "exit_code") != 0;
}

}  // namespace sbx
