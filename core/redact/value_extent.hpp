#pragma once

#include <optional>
#include <string_view>

#include "core/redact/spans.hpp"

namespace sbx {

// What surrounds a value decides where it ends.
struct Surroundings {
  // The quote or word break just before the value's name; the value then runs to the next one.
  bool is_enclosed = false;
  char enclosure = word_break;
  // Besides blanks, these end a value that is neither enclosed nor quoted.
  std::string_view stops = ";&|<>)`";
};

// The value that starts at AT, without the quotes around it.
Span value_extent(std::string_view text, std::size_t at, const Surroundings& surroundings);

struct CommandWord {
  Span whole;
  Span value;  // without the quotes around it
};

// The word after the one that ends at AT, in an argv or in a script. Nothing where the command ends.
std::optional<CommandWord> word_after(std::string_view text, std::size_t at, bool in_argv);
// Past blanks and continued lines.
std::size_t skip_spacing(std::string_view text, std::size_t at);

}  // namespace sbx
