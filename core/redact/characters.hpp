#pragma once

#include <string_view>

// ASCII classes, whatever the locale.
namespace sbx::ascii {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) { return is_upper(c) || is_lower(c); }
constexpr bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_quote(char c) { return c == '"' || c == '\''; }
// Blanks, line ends and the break between the words of an argv.
constexpr bool is_gap(char c) { return is_blank(c) || c == '\n' || c == '\r' || c == '\0'; }
constexpr bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// The first position from AT on whose character is not of the class.
template <typename Class>
constexpr std::size_t skip(std::string_view text, std::size_t at, Class belongs) {
  while (at < text.size() && belongs(text[at])) ++at;
  return at;
}

}  // namespace sbx::ascii
