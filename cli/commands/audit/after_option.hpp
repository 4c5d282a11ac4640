#pragma once

#include <charconv>
#include <cstdint>
#include <optional>

#include "cli/arguments/command.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"

namespace sbx {

// The value of --after SEQ. Throws for wrong usage.
inline std::optional<std::int64_t> after_from(const Arguments& arguments) {
  const std::optional<std::string> text = arguments.value("after");
  if (!text) return std::nullopt;
  std::int64_t seq = 0;
  const char* end = text->data() + text->size();
  const std::from_chars_result result = std::from_chars(text->data(), end, seq);
  if (result.ec != std::errc() || result.ptr != end || seq < 0)
    throw Error(cat("--after cannot be ", shell_quote(*text)), "give the seq of a record, or 0");
  return seq;
}

}  // namespace sbx
