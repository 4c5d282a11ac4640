// How a pattern of [commands] or [[risk.rule]] is written.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx::judging {

// Where the first of MARKS stands that is neither quoted nor escaped, from START on. Else the size of
// PATTERN, or npos if it ends inside quotes.
std::size_t find_unquoted(std::string_view pattern, std::string_view marks, std::size_t start = 0);

// The parts of PATTERN between its unquoted pipes, empty ones too. They point into it.
std::vector<std::string_view> stages_of(std::string_view pattern);
inline bool is_pipeline(std::string_view pattern) {
  return pattern.find('|') != std::string_view::npos && stages_of(pattern).size() > 1;
}

// Removes the first word from STAGE and returns it without its quotes, and with ~ for $HOME.
std::string take_pattern_word(std::string_view& stage);

// Removes a last word $ from STAGE, and returns whether there was one.
bool take_end_mark(std::string_view& stage);

// "npm test *" for "npm test:*", which to a glob would only mean test:unit and its like.
std::optional<std::string> as_agents_read(std::string_view stage);

}  // namespace sbx::judging
