#pragma once

#include <string>
#include <string_view>

namespace sbx {

bool has_wildcard(std::string_view pattern);
// A pattern that matches TEXT alone.
std::string escape_glob(std::string_view text);
std::string unescape_glob(std::string_view pattern);
// Shell wildcards (*, ?, [a-z], backslash) against one name; they match a leading dot too.
bool glob_matches(std::string_view pattern, std::string_view name);

}  // namespace sbx
