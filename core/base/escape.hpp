#pragma once

#include <string>
#include <string_view>

#include "core/base/text.hpp"

namespace sbx {

// The length of the valid UTF-8 character that starts TEXT, or 0.
std::size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);
// What is invalid becomes U+FFFD.
std::string to_utf8(std::string_view bytes);

// Safe for one line of a terminal: controls, invisible and reordering characters and invalid bytes
// become \n, \x1b and the like.
std::string printable(std::string_view bytes);

// The same, but line ends and tabs stay.
std::string printable_lines(std::string_view bytes);

// With each %XX of a URL as its byte. Any other % stays.
std::string percent_decoded(std::string_view text);

// Printable, and read back by TOML as the same text.
std::string toml_string(std::string_view bytes);
// Printable, and read back by bash as the same bytes.
std::string shell_quote(std::string_view word);
std::string shell_join(const Strings& words);

}  // namespace sbx
