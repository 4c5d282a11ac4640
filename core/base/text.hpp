#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace sbx {

// Arguments, paths and variables are bytes, not necessarily UTF-8.
using Strings = std::vector<std::string>;

// Concatenates text, characters and integers.
template <typename... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<typename Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string join(const Strings& parts, std::string_view separator);
// Keeps empty parts; empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// The candidate that WORD most likely misspells, if any is near.
std::optional<std::string> nearest_spelling(std::string_view word, const Strings& candidates);

// "1 run", "2 runs"
std::string with_noun(std::int64_t count, std::string_view noun);

}  // namespace sbx
