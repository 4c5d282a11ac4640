#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/text.hpp"

namespace sbx {

using Json = nlohmann::ordered_json;

// One line, safe for a terminal. Invalid UTF-8 shows as U+FFFD.
std::string to_json_line(const Json& value);

// Sets OBJECT[KEY]. Where the bytes are not UTF-8, KEY_base64 holds them whole (for a list, all its items).
void set_text(Json& object, std::string_view key, std::string_view bytes);
void set_texts(Json& object, std::string_view key, const Strings& list);

// Null for anything but a JSON object.
Json parse_record(std::string_view text);

// Anyone with the file can edit it, so these take a missing field, or one of another type, as empty.
// Text is given as the bytes that were recorded, valid UTF-8 or not.
std::string text_field(const Json& record, std::string_view key);
Strings list_field(const Json& record, std::string_view key);
// Each entry as "KEY=VALUE".
Strings table_field(const Json& record, std::string_view key);
std::optional<std::int64_t> number_field(const Json& record, std::string_view key);

// Null if there is none.
const Json* find_field(const Json& record, std::string_view key);

}  // namespace sbx
