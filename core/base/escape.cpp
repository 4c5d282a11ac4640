#include "core/base/escape.hpp"

#include <boost/locale/utf.hpp>
#include <charconv>
#include <nlohmann/json.hpp>

#include "core/base/digest.hpp"

namespace sbx {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

char32_t code_point(std::string_view character) {
  const char* start = character.data();
  return Utf8::decode_valid(start);
}

bool is_unprintable(char32_t point) {
  const auto in = [point](char32_t first, char32_t last) { return point >= first && point <= last; };
  return point < 0x20 || in(0x7F, 0x9F) || point == 0x61C || in(0x200B, 0x200F) || in(0x2028, 0x202E) ||
         in(0x2060, 0x2069) || point == 0xFEFF || in(0xE0000, 0xE007F);
}

void append_escaped(std::string& text, char byte) {
  constexpr std::string_view digits = "0123456789abcdef";
  const auto value = static_cast<unsigned char>(byte);
  switch (byte) {
    case '\n':
      text += "\\n";
      break;
    case '\r':
      text += "\\r";
      break;
    case '\t':
      text += "\\t";
      break;
    default:
      text += {'\\', 'x', digits[value >> 4], digits[value & 15]};
  }
}

std::string unicode_escape(std::string_view character) {
  const char32_t point = code_point(character);
  const std::string hex = to_hex(std::string{'\0', static_cast<char>(point >> 16),
                                             static_cast<char>(point >> 8), static_cast<char>(point)});
  return point > 0xFFFF ? cat("\\U", hex) : cat("\\u", hex.substr(4));
}

}  // namespace

std::size_t utf8_length(std::string_view text) {
  const char* end = text.data();
  return boost::locale::utf::is_valid_codepoint(Utf8::decode(end, text.data() + text.size()))
             ? end - text.data()
             : 0;
}

bool is_utf8(std::string_view text) {
  while (const std::size_t length = utf8_length(text)) text.remove_prefix(length);
  return text.empty();
}

std::string printable(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = utf8_length(bytes);
    const std::string_view character = bytes.substr(0, std::max<std::size_t>(length, 1));
    if (length == 0 || is_unprintable(code_point(character))) {
      for (const char byte : character) append_escaped(text, byte);
    } else {
      text += character;
    }
    bytes.remove_prefix(character.size());
  }
  return text;
}

std::string shell_quote(std::string_view word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
  if (!word.empty() && word.find_first_not_of(plain) == std::string_view::npos) return std::string(word);
  if (printable(word) == word) return cat('\'', replace_all(word, "'", R"('\'')"), '\'');
  return cat("$'", printable(replace_all(replace_all(word, "\\", "\\\\"), "'", "\\'")), '\'');
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const bool is_escape =
        text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(&text[at + 1], &text[at + 1] + 2, byte, 16).ptr == &text[at + 1] + 2;
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

std::string toml_string(std::string_view bytes) {
  const std::string valid = to_utf8(bytes);
  std::string text = "\"";
  for (std::string_view rest = valid; !rest.empty();) {
    const std::string_view character = rest.substr(0, utf8_length(rest));
    if (character == "\"" || character == "\\") text += '\\';
    text += printable(character) == character ? std::string(character) : unicode_escape(character);
    rest.remove_prefix(character.size());
  }
  return text + '"';
}

std::string printable_lines(std::string_view bytes) {
  Strings lines;
  for (const std::string_view line : split(bytes, '\n')) {
    Strings cells;
    for (const std::string_view cell : split(line, '\t')) cells.push_back(printable(cell));
    lines.push_back(join(cells, "\t"));
  }
  return join(lines, "\n");
}

std::string shell_join(const Strings& words) {
  Strings quoted;
  quoted.reserve(words.size());
  for (const std::string& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

std::string to_utf8(std::string_view bytes) {
  return nlohmann::json::parse(
             nlohmann::json(bytes).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace))
      .get<std::string>();
}

}  // namespace sbx
