#include "policy/config/source_text.hpp"

#include <endian.h>

#include <boost/locale/encoding_utf.hpp>
#include <cstring>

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

// What is not valid stays as it is, for check_encoding() to refuse.
std::string from_utf16(std::string_view bytes, bool big_endian) try {
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), units.size() * 2);
  for (char16_t& unit : units) unit = big_endian ? be16toh(unit) : le16toh(unit);
  return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop) +
         (bytes.size() % 2 == 0 ? "" : "\xFF");
} catch (const boost::locale::conv::conversion_error&) {
  return std::string(bytes);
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
