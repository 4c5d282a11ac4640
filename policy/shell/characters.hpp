#pragma once

#include <array>
#include <string_view>

namespace sbx::shell {

class CharacterSet {
 public:
  constexpr explicit CharacterSet(std::string_view members) {
    for (const char member : members) members_[static_cast<unsigned char>(member)] = true;
  }

  constexpr bool has(char c) const { return members_[static_cast<unsigned char>(c)]; }

 private:
  std::array<bool, 256> members_{};
};

// What a cursor shows past the last byte. No text that is parsed holds a NUL.
inline constexpr char end_of_text = '\0';

inline constexpr CharacterSet metacharacters(" \t\n|&;()<>");

constexpr bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool starts_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
constexpr bool continues_name(char c) { return starts_name(c) || is_digit(c); }

// The length of the variable name that starts TEXT, or 0.
constexpr std::size_t name_length(std::string_view text) {
  if (text.empty() || !starts_name(text[0])) return 0;
  std::size_t length = 1;
  while (length < text.size() && continues_name(text[length])) ++length;
  return length;
}

}  // namespace sbx::shell
