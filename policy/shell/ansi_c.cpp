#include "policy/shell/ansi_c.hpp"

#include <cstdint>
#include <optional>

namespace sbx::shell {
namespace {

std::optional<std::uint32_t> take_number(std::string_view& text, std::uint32_t base,
                                         std::size_t most_digits) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::optional<std::uint32_t> number;
  for (; most_digits > 0 && !text.empty(); --most_digits, text.remove_prefix(1)) {
    const char c = text[0];
    const std::size_t digit = digits.find(c >= 'A' && c <= 'F' ? static_cast<char>(c - 'A' + 'a') : c);
    if (digit >= base) break;
    number = number.value_or(0) * base + static_cast<std::uint32_t>(digit);
  }
  return number;
}

bool take_character(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

// Bash keeps to the original UTF-8, which has up to six bytes, and drops what does not fit those.
void append_code_point(std::string& bytes, std::uint32_t code) {
  if (code >= 0x80000000) return;
  if (code < 0x80) return bytes.push_back(static_cast<char>(code));
  int trailing = 1;
  while (code >> (5 * trailing + 6) != 0) ++trailing;
  bytes += static_cast<char>((0xff80 >> trailing) | (code >> (6 * trailing)));
  while (trailing-- > 0) bytes += static_cast<char>(0x80 | ((code >> (6 * trailing)) & 0x3f));
}

// TEXT starts after the backslash, and is not empty.
void decode_escape(std::string_view& text, std::string& bytes) {
  constexpr std::string_view letters = "abeEfnrtv\\'\"?";
  constexpr std::string_view meanings = "\a\b\x1b\x1b\f\n\r\t\v\\'\"?";
  if (const auto octal = take_number(text, 8, 3)) return bytes.push_back(static_cast<char>(*octal));
  const char letter = text[0];
  text.remove_prefix(1);
  if (const std::size_t known = letters.find(letter); known != std::string_view::npos) {
    return bytes.push_back(meanings[known]);
  }
  if (letter == 'x' && take_character(text, '{')) {
    bytes += static_cast<char>(take_number(text, 16, text.size()).value_or(0));
    take_character(text, '}');
    return;
  }
  if (letter == 'x') {
    if (const auto byte = take_number(text, 16, 2)) return bytes.push_back(static_cast<char>(*byte));
  } else if (letter == 'u' || letter == 'U') {
    if (const auto code = take_number(text, 16, letter == 'u' ? 4 : 8))
      return append_code_point(bytes, *code);
  } else if (letter == 'c' && !text.empty()) {
    const char key = text[0];
    text.remove_prefix(1);
    if (key == '\\') take_character(text, '\\');
    return bytes.push_back(static_cast<char>(key == '?' ? 0x7f : key & 0x1f));
  }
  bytes += {'\\', letter};
}

}  // namespace

std::string decode_ansi_c(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const char c = text[0];
    text.remove_prefix(1);
    if (c == '\\' && !text.empty()) {
      decode_escape(text, bytes);
    } else {
      bytes += c;
    }
  }
  return bytes.substr(0, bytes.find('\0'));
}

}  // namespace sbx::shell
