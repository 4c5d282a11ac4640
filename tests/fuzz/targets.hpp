#pragma once

#include <span>
#include <string_view>

namespace sbx::fuzz {

// Takes any bytes, and throws std::logic_error where a property does not hold for them.
struct Target {
  std::string_view name;  // also that of its inputs' directory in corpus/
  void (*run)(std::string_view input);
};

std::span<const Target> targets();

}  // namespace sbx::fuzz
