#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include "core/base/text.hpp"

// Paths as text: nothing here looks at the file system.
namespace sbx {

// PATH made absolute against BASE, without ".", ".." or repeated slashes.
std::string absolute_path(std::string_view path, std::string_view base);
std::string join_path(std::string_view directory, std::string_view name);
// The parent of "/" is "/".
std::string_view parent_path(std::string_view path);
std::string_view base_name(std::string_view path);

// Whether PATH is DIRECTORY or lies below it. Both are absolute and normal.
bool is_within(std::string_view path, std::string_view directory);
bool is_below(std::string_view path, std::string_view directory);

template <typename Directories>
bool is_within_any(std::string_view path, const Directories& directories) {
  return std::ranges::any_of(directories, [path](std::string_view one) { return is_within(path, one); });
}

// PATH without its leading DIRECTORY and slash; PATH must be within it.
std::string_view relative_to(std::string_view path, std::string_view directory);

// Orders paths so that each directory is directly followed by all that lies below it.
struct TreeOrder {
  using is_transparent = void;
  bool operator()(std::string_view a, std::string_view b) const;
};

bool has_wildcard(std::string_view pattern);
// A pattern that matches TEXT alone.
std::string escape_glob(std::string_view text);
std::string unescape_glob(std::string_view pattern);
// Whether an absolute PATTERN matches PATH or one of its ancestors. A "**" component matches any depth.
bool pattern_covers(std::string_view pattern, std::string_view path);
// "*.{pem,key}" gives "*.pem" and "*.key". Empty if that would be more than 1,024.
Strings expand_braces(std::string_view pattern);
// Shell wildcards (*, ?, [a-z], backslash) against one name; they match a leading dot too.
bool glob_matches(std::string_view pattern, std::string_view name);

}  // namespace sbx
