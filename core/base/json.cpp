#include "core/base/json.hpp"

#include <nlohmann/json.hpp>

#include "core/base/digest.hpp"
#include "core/base/escape.hpp"

namespace sbx {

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

}  // namespace sbx
