#pragma once

#include <nlohmann/json_fwd.hpp>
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

}  // namespace sbx
