#include "core/base/json.hpp"

#include <nlohmann/json.hpp>

#include "core/base/digest.hpp"
#include "core/base/escape.hpp"

namespace sbx {
namespace {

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

std::string to_json_line(const Json& value) {
  const auto dump = [&value](bool ascii_only) {
    return value.dump(-1, ' ', ascii_only, Json::error_handler_t::replace);
  };
  // JSON lets DEL, C1 controls and reordering characters through, and terminals act on them.
  std::string line = dump(false);
  const bool is_ascii = std::all_of(line.begin(), line.end(), [](unsigned char c) { return c < 0x7F; });
  return is_ascii || printable(line) == line ? line : dump(true);
}

void set_text(Json& object, std::string_view key, std::string_view bytes) {
  const bool valid = is_utf8(bytes);
  object[std::string(key)] = valid ? std::string(bytes) : to_utf8(bytes);
  if (!valid) object[cat(key, "_base64")] = to_base64(bytes);
}

void set_texts(Json& object, std::string_view key, const Strings& list) {
  if (std::all_of(list.begin(), list.end(), is_utf8)) {
    object[std::string(key)] = list;
    return;
  }
  Strings shown, encoded;
  for (const std::string& item : list) {
    shown.push_back(to_utf8(item));
    encoded.push_back(to_base64(item));
  }
  object[std::string(key)] = shown;
  object[cat(key, "_base64")] = encoded;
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

const Json* find_field(const Json& record, std::string_view key) {
  const auto found = record.find(key);
  return found == record.end() ? nullptr : &*found;
}

}  // namespace sbx
