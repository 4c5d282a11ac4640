#pragma once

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

}  // namespace sbx
