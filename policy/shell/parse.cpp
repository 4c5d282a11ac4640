#include "policy/shell/parse.hpp"

#include <algorithm>
#include <utility>

#include "policy/shell/parser.hpp"

namespace sbx::shell {
namespace {

// Bash drops NULs from a script that it reads from a file or a pipe.
Excerpt without_nuls(std::string_view source) {
  Excerpt excerpt;
  for (std::size_t nul = source.find('\0'); nul != std::string_view::npos; nul = source.find('\0')) {
    excerpt.text += source.substr(0, nul);
    excerpt.drop(1);
    source.remove_prefix(nul + 1);
  }
  excerpt.text += source;
  return excerpt;
}

void find_line_and_column(ParseError& error, std::string_view source) {
  const std::string_view before = source.substr(0, error.offset);
  const std::size_t newline = before.rfind('\n');
  error.line = 1 + std::count(before.begin(), before.end(), '\n');
  error.column = newline == std::string_view::npos ? before.size() + 1 : before.size() - newline;
}

}  // namespace

Script parse(std::string_view source) {
  Script script;
  if (source.size() > max_script_bytes) {
    script.error = ParseError{.kind = ParseError::Kind::too_large, .reason = "longer than 1 MB"};
    return script;
  }
  ParseState state{.source = source};
  const Excerpt whole = without_nuls(source);
  // An argument would end at the NUL instead, so the script has no one meaning.
  if (!whole.gaps.empty()) state.error = ParseError{.offset = whole.gaps[0], .reason = "unexpected NUL byte"};
  Parser(state, whole, nullptr).read_script(script.commands);
  script.error = std::move(state.error);
  if (script.error) find_line_and_column(*script.error, source);
  return script;
}

std::optional<std::string> literal_text(const Word& word) {
  std::string text;
  for (const Part& part : word.parts) {
    if (part.kind == Part::Kind::tilde) {
      text += '~';
    } else if (part.kind != Part::Kind::literal) {
      return std::nullopt;
    }
    text += part.text;
  }
  return text;
}

}  // namespace sbx::shell
