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
    {"output_dropped", Source::end}, {"attempt"}, {"retry_of"}};
// clang-format on

const Json* find_field(const Json& record, std::string_view key) {
  const auto found = record.find(key);
  return found == record.end() ? nullptr : &*found;
}

struct StoredField {
  const Json* value;
  bool is_encoded;

  std::string bytes_of(const std::string& text) const {
    return is_encoded ? from_base64(text).value_or("") : text;
  }
  std::string bytes_of(const Json& text) const {
    return text.is_string() ? bytes_of(text.get_ref<const std::string&>()) : std::string();
  }
};

StoredField stored_field(const Json& record, std::string_view key) {
  const Json* encoded = find_field(record, cat(key, "_base64"));
  return {encoded != nullptr ? encoded : find_field(record, key), encoded != nullptr};
}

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

bool has_failed(const Json& record) {
  return !is_unfinished(record) && number_field(record, "exit_code") != 0;
}

Json parse_record(std::string_view text) {
  Json record = Json::parse(text, nullptr, false);
  if (!record.is_object()) record = nullptr;
  return record;
}

std::string text_field(const Json& record, std::string_view key) {
  const StoredField field = stored_field(record, key);
  return field.value != nullptr ? field.bytes_of(*field.value) : std::string();
}

Strings list_field(const Json& record, std::string_view key) {
  const StoredField field = stored_field(record, key);
  Strings list;
  if (field.value == nullptr || !field.value->is_array()) return list;
  for (const Json& item : *field.value) list.push_back(field.bytes_of(item));
  return list;
}

Strings table_field(const Json& record, std::string_view key) {
  const StoredField field = stored_field(record, key);
  Strings entries;
  if (field.value == nullptr || !field.value->is_object()) return entries;
  for (const auto& [name, value] : field.value->get_ref<const Json::object_t&>()) {
    entries.push_back(cat(field.bytes_of(name), '=', field.bytes_of(value)));
  }
  return entries;
}

std::optional<std::int64_t> number_field(const Json& record, std::string_view key) {
  const Json* value = find_field(record, key);
  return value != nullptr && value->is_number_integer() ? std::optional(value->get<std::int64_t>())
                                                        : std::nullopt;
}

}  // namespace sbx
