#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace sbx::judging {

// Nothing unless all of TEXT is one number.
template <typename Number>
std::optional<Number> number_in(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace sbx::judging
