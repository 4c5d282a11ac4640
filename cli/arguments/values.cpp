#include "cli/arguments/values.hpp"

#include <charconv>

#include "core/base/escape.hpp"

namespace sbx {

Error bad_value(std::string_view option, std::string_view value, const std::string& cure) {
  return Error(cat("--", option, " cannot be ", shell_quote(value)), cure);
}

Strings choices_from(const Arguments& arguments, std::string_view option,
                     std::span<const std::string_view> known) {
  const Strings names(known.begin(), known.end());
  Strings chosen;
  for (const std::string& value : arguments.all(option)) {
    for (const std::string_view name : value.empty() ? std::vector{std::string_view()} : split(value, ',')) {
      if (!contains(names, name)) throw bad_value(option, name, cat("choose from ", join(names, ", ")));
      chosen.emplace_back(name);
    }
  }
  return chosen;
}

std::optional<std::int64_t> count_from(const Arguments& arguments, std::string_view option,
                                       const std::string& cure) {
  const std::optional<std::string> text = arguments.value(option);
  if (!text) return std::nullopt;
  std::int64_t count = 0;
  const char* end = text->data() + text->size();
  const std::from_chars_result result = std::from_chars(text->data(), end, count);
  if (result.ec != std::errc() || result.ptr != end || count < 0) throw bad_value(option, *text, cure);
  return count;
}

std::optional<Duration> duration_from(const Arguments& arguments, std::string_view option) {
  const std::optional<std::string> text = arguments.value(option);
  if (text && !parse_duration(*text)) throw bad_value(option, *text, "write a time such as 90s");
  return text ? parse_duration(*text) : std::nullopt;
}

}  // namespace sbx
