#include "policy/config/source_text.hpp"

#include "core/base/escape.hpp"
#include "policy/config/statements.hpp"

namespace sbx::config {
namespace {

// The parser recurses once for each level, with no bound for dotted keys, and searches all the tables
// that it has made for each further one.
constexpr int deepest_nesting = 50;
constexpr int most_tables = 30'000;

Origin line_at(std::string_view text, std::size_t offset, Origin file) {
  file.line = 1 + static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
  return file;
}

void append_utf8(std::string& text, char32_t point) {
  constexpr unsigned char lead[] = {0x00, 0xC0, 0xE0, 0xF0};
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(lead[more] | point >> (6 * more));
  for (int left = more - 1; left >= 0; --left) text += static_cast<char>(0x80 | (point >> (6 * left) & 0x3F));
}

// A lone surrogate or a last odd byte becomes invalid UTF-8.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit_at = [&](std::size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) return 0xD800;
    const auto first = static_cast<unsigned char>(bytes[at]),
               second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t point = unit_at(at);
    if ((point & 0xFC00) == 0xD800 && (unit_at(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      point = 0x10000 + ((point & 0x3FF) << 10 | (unit_at(at) & 0x3FF));
    }
    append_utf8(text, point);
  }
  return text;
}

std::string decoded(std::string_view bytes) {
  if (bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0')) return from_utf16(bytes, true);
  if (bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == '\0'))
    return from_utf16(bytes, false);
  return std::string(bytes);
}

void check_encoding(std::string_view text, const Origin& file) {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = utf8_length(text.substr(at));
    if (length == 0 || text[at] == '\0') {
      throw error_at(line_at(text, at, file), "this is not UTF-8 or UTF-16 text", "save the file as UTF-8");
    }
    at += length;
  }
}

// The offset of the last quote of the string that opens at START.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  const char quote = text[start];
  const std::string triple(3, quote);
  const bool multi_line = text.substr(start).starts_with(triple);
  for (std::size_t at = start + (multi_line ? 3 : 1); at < text.size(); ++at) {
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (!multi_line && (text[at] == quote || text[at] == '\n')) {
      return at;
    } else if (multi_line && text.substr(at).starts_with(triple)) {
      return std::min(text.find_first_not_of(quote, at), text.size()) - 1;
    }
  }
  return text.size();
}

void check_structure(std::string_view text, const Origin& file) {
  int brackets = 0, dots_in_key = 0, tables = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '#') {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else if (c == '"' || c == '\'') {
      at = end_of_string(text, at);
    } else if (c == '[' || c == '{') {
      ++brackets;
      ++tables;
    } else if (c == ']' || c == '}') {
      --brackets;
    } else if (c == '.') {
      ++dots_in_key;
      ++tables;
    } else if (c == '\n' || c == ',' || c == '=') {
      dots_in_key = 0;
    } else if (text.substr(at).starts_with("```")) {
      throw error_at(line_at(text, at, file), "not valid TOML: this is a Markdown fence",
                     "remove the lines of ```");
    } else if (static_cast<unsigned char>(c) >= 0x80) {
      throw error_at(line_at(text, at, file),
                     "not valid TOML: a character that is not ASCII stands outside quotes",
                     "use straight quotes and plain spaces");
    }
    if (brackets > deepest_nesting || dots_in_key > deepest_nesting) {
      throw error_at(line_at(text, at, file), "this is nested too deeply for a policy", "see sbx-policy(5)");
    }
    if (tables > most_tables) throw error_at(file, "there are too many tables for a policy", "use lists");
  }
}

}  // namespace

std::string source_text(std::string_view bytes, const Origin& file) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text = replace_all(decoded(bytes), "\r\n", "\n");
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  std::ranges::replace(text, '\r', '\n');
  check_encoding(text, file);
  check_structure(text, file);
  return text;
}

}  // namespace sbx::config
