#include "policy/risk/pattern_text.hpp"

#include "core/base/text.hpp"

namespace sbx::judging {

namespace {

bool parts_words(char c) { return c == ' ' || c == '\t'; }

std::string with_tilde(std::string word) {
  if (!word.starts_with('$')) return word;
  const std::size_t end = std::min(word.find('/'), word.size());
  const std::string_view variable(word.data(), end);
  if (variable == "$HOME" || variable == "${HOME}") word.replace(0, end, 1, '~');
  return word;
}

}  // namespace

std::size_t find_unquoted(std::string_view pattern, std::string_view marks, std::size_t start) {
  char quote = 0;
  for (std::size_t at = start; at < pattern.size(); ++at) {
    const char c = pattern[at];
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (contains(marks, c) && (at == 0 || pattern[at - 1] != '\\')) {
      return at;
    }
  }
  return quote == 0 ? pattern.size() : std::string_view::npos;
}

std::vector<std::string_view> stages_of(std::string_view pattern) {
  std::vector<std::string_view> stages;
  std::size_t start = 0;
  for (std::size_t at = 0; (at = find_unquoted(pattern, "|", start)) < pattern.size(); start = at + 1)
    stages.push_back(trim(pattern.substr(start, at - start)));
  stages.push_back(trim(pattern.substr(start)));
  return stages;
}

std::string take_pattern_word(std::string_view& stage) {
  std::string word;
  char quote = 0;
  for (stage = trim(stage); !stage.empty(); stage.remove_prefix(1)) {
    const char c = stage[0];
    if (quote == 0 && parts_words(c)) break;
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    } else if (quote == 0 && stage.starts_with("\\ ")) {
      word += ' ';
      stage.remove_prefix(1);
    } else {
      word += c;
    }
  }
  stage = trim(stage);
  return with_tilde(std::move(word));
}

bool take_end_mark(std::string_view& stage) {
  stage = trim(stage);
  if (stage.size() < 3 || stage.back() != '$' || !parts_words(stage[stage.size() - 2])) return false;
  stage = trim(stage.substr(0, stage.size() - 1));
  return true;
}

std::optional<std::string> as_agents_read(std::string_view stage) {
  stage = trim(stage);
  // In `git push origin :*` the colon is git's.
  if (stage.size() < 3 || !stage.ends_with(":*") || parts_words(stage[stage.size() - 3])) return std::nullopt;
  return cat(stage.substr(0, stage.size() - 2), " *");
}

}  // namespace sbx::judging
