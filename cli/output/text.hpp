#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sbx {

// Printable TEXT with blanks up to WIDTH columns, and at least one.
std::string padded(std::string_view text, std::size_t width);
// A bold label, and a printable value that is never cut short.
std::string labelled_line(std::string_view label, std::string_view value);
// About 200 bytes at most, cut between characters.
std::string shortened(std::string_view text);
// "1 run", "2 runs"
std::string with_noun(std::int64_t count, std::string_view noun);

}  // namespace sbx
