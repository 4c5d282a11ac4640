#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sbx {

// Writes to stdout at once. Throws if that fails.
void print(std::string_view text);

// Whether the user's locale says that the terminal shows more than ASCII.
bool locale_is_utf8();

enum class Style { bold, dim, red, green, yellow };

// TEXT in colour if stdout is a terminal and NO_COLOR is not set.
std::string styled(Style style, std::string_view text);

// Printable TEXT with blanks up to WIDTH columns, and at least one.
std::string padded(std::string_view text, std::size_t width);
// A bold label, and a printable value that is never cut short.
std::string labelled_line(std::string_view label, std::string_view value);
// About 200 bytes at most, cut between characters.
std::string shortened(std::string_view text);
}  // namespace sbx
