#include "core/redact/value_extent.hpp"

#include <algorithm>

#include "core/redact/spans.hpp"

namespace sbx {
namespace {

// The quote that starts at AT, if any. Inside a quoted script, its own quotes have a backslash.
std::string_view quote_at(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(std::min(at, text.size()));
  if (rest.starts_with("\\\"")) return rest.substr(0, 2);
  return rest.substr(0, !rest.empty() && ascii::is_quote(rest[0]) ? 1 : 0);
}

// The end of the word, where the quote is never closed.
std::size_t closing_quote(std::string_view text, std::size_t at, std::string_view quote) {
  for (; at < text.size() && text[at] != word_break && !text.substr(at).starts_with(quote); ++at) {
    if (quote == "\"" && text[at] == '\\' && at + 1 < text.size() && text[at + 1] != word_break) ++at;
  }
  return at;
}

bool ends_shell_word(std::string_view text, std::size_t at, std::string_view stops) {
  return at >= text.size() || ascii::is_gap(text[at]) || ascii::is_one_of(text[at], stops);
}

// As in "token=...&page=2".
bool starts_next_field(std::string_view text, std::size_t at) {
  if (text[at] != '&') return false;
  const std::size_t end =
      ascii::skip(text, at + 1, [](char c) { return ascii::is_alphanumeric(c) || c == '_'; });
  return end > at + 1 && end < text.size() && text[end] == '=';
}

std::size_t end_of_enclosed(std::string_view text, std::size_t at, char enclosure) {
  for (; at < text.size() && text[at] != word_break && !starts_next_field(text, at); ++at) {
    if (enclosure == '\'' && text.substr(at).starts_with(R"('\'')")) {
      at += 3;
    } else if (enclosure == '"' && text[at] == '\\' && at + 1 < text.size()) {
      ++at;
    } else if (text[at] == enclosure) {
      break;
    }
  }
  return at;
}

Span shell_word(std::string_view text, std::size_t at, std::string_view stops) {
  if (text.substr(at).starts_with("$'")) ++at;
  const std::size_t start = at;
  Span value{at + quote_at(text, at).size(), at};
  while (!ends_shell_word(text, at, stops)) {
    const std::string_view quote = quote_at(text, at);
    if (quote.empty()) {
      const bool escapes = text[at] == '\\' && at + 1 < text.size() && text[at + 1] != word_break;
      value.end = at += escapes ? 2 : 1;
      continue;
    }
    // A quote at the end of the word closes something that began before the name.
    if (at != start && ends_shell_word(text, at + quote.size(), ";&|<>),}]")) break;
    value.end = closing_quote(text, at + quote.size(), quote);
    at = value.end + quote_at(text, value.end).size();
    if (at < text.size() && ascii::is_one_of(text[at], ",}]")) break;
  }
  return {std::min(value.begin, value.end), value.end};
}

}  // namespace

Span value_extent(std::string_view text, std::size_t at, const Surroundings& surroundings) {
  if (surroundings.is_enclosed) return {at, end_of_enclosed(text, at, surroundings.enclosure)};
  return shell_word(text, at, surroundings.stops);
}

std::optional<CommandWord> word_after(std::string_view text, std::size_t at, bool in_argv) {
  if (at >= text.size()) return std::nullopt;
  if (in_argv) {
    const Span word{at + 1, std::min(text.find(word_break, at + 1), text.size())};
    return CommandWord{word, word};
  }
  const std::string_view stops = Surroundings().stops;
  const std::size_t begin = skip_spacing(text, at);
  if (begin == at || ends_shell_word(text, begin, stops)) return std::nullopt;
  if (text.substr(begin).starts_with("$(")) {
    const std::size_t closed = std::min(text.find(')', begin), text.size() - 1) + 1;
    const Span word{begin, ascii::skip(text, closed, [stops](char c) {
                      return !ascii::is_gap(c) && !ascii::is_one_of(c, stops);
                    })};
    return CommandWord{word, word};
  }
  const Span value = shell_word(text, begin, stops);
  return CommandWord{{begin, value.end + quote_at(text, value.end).size()}, value};
}

std::size_t skip_spacing(std::string_view text, std::size_t at) {
  at = ascii::skip(text, at, ascii::is_blank);
  while (text.substr(at).starts_with("\\\n")) at = ascii::skip(text, at + 2, ascii::is_blank);
  return at;
}

}  // namespace sbx
