#include <utility>

#include "core/base/text.hpp"
#include "core/redact/secret_names.hpp"
#include "core/redact/spans.hpp"
#include "core/redact/value_extent.hpp"

namespace sbx {
namespace {

// Where the last line of TEXT begins. A line goes on after a backslash or a pipe.
std::size_t start_of_last_line(std::string_view text) {
  for (std::size_t at = text.size(); at > 0; --at) {
    if (text[at - 1] == word_break) return at;
    if (text[at - 1] != '\n') continue;
    const std::size_t last = text.substr(0, at - 1).find_last_not_of(" \t");
    if (last == std::string_view::npos || !ascii::is_one_of(text[last], "\\|")) return at;
  }
  return 0;
}

// Quotes are not followed, so this may lie within the pipeline's first command.
std::size_t start_of_last_pipeline(std::string_view line) {
  std::size_t start = 0;
  for (const std::string_view separator : {";", "&&", "||"}) {
    if (const std::size_t at = line.rfind(separator); at != std::string_view::npos)
      start = std::max(start, at + separator.size());
  }
  return start;
}

bool is_echo_option(std::string_view word) {
  return word == "--" ||
         (word.size() > 1 && word[0] == '-' && word.find_first_not_of("neE", 1) == std::string_view::npos);
}

// Moves AT past the command's words, and gives those that it prints, unless they come from an expansion.
std::optional<Span> read_printed_literal(std::string_view line, std::size_t& at) {
  bool may_be_format = line.substr(0, at).ends_with("printf");
  std::optional<CommandWord> first;
  std::size_t end = at;
  while (const std::optional<CommandWord> word = word_after(line, at, false)) {
    at = word->whole.end;
    end = word->value.end;
    if (!first) {
      if (!is_echo_option(word->value.of(line))) first = word;
    } else if (std::exchange(may_be_format, false) && mentions(first->value.of(line), "%")) {
      first = word;
    }
  }
  if (!first || (line[first->whole.begin] != '\'' && is_expansion(first->value.of(line))))
    return std::nullopt;
  return Span{first->value.begin, end};
}

// LINE ends in the command that reads the password.
std::optional<Span> piped_literal(std::string_view line) {
  const std::size_t pipeline = start_of_last_pipeline(line);
  for (std::size_t at = 0; (at = after_printer(line, at)) != std::string_view::npos;) {
    const std::optional<Span> literal = read_printed_literal(line, at);
    at = skip_spacing(line, at);
    if (at >= pipeline && line.substr(at).starts_with('|')) return literal;
  }
  return std::nullopt;
}

// In the command that goes on at AT.
std::optional<Span> here_string_after(std::string_view text, std::size_t at) {
  constexpr std::size_t lookahead = 256, longest_value = 4096;
  const std::string_view rest = text.substr(at, lookahead);
  const std::size_t sign = rest.substr(0, rest.find_first_of(std::string_view(";|\n\0", 4))).find("<<<");
  if (sign == std::string_view::npos) return std::nullopt;
  const std::size_t begin = skip_spacing(text, at + sign + 3);
  if (begin >= text.size()) return std::nullopt;
  const Span value = value_extent(text.substr(0, begin + longest_value), begin, {});
  return text[begin] != '\'' && is_expansion(value.of(text)) ? std::nullopt : std::optional(value);
}

// The same for a here-document: its first line.
std::optional<Span> here_document_after(std::string_view text, std::size_t at) {
  constexpr std::size_t lookahead = 256;
  const std::string_view ends("\n\0", 2), rest = text.substr(at, lookahead);
  const std::size_t line_end = rest.find_first_of(ends), sign = rest.substr(0, line_end).find("<<");
  if (sign == std::string_view::npos || line_end == std::string_view::npos || rest[line_end] != '\n' ||
      rest[sign + 2] == '<')
    return std::nullopt;
  const std::size_t begin = at + line_end + 1;
  const Span line{begin, std::min(text.find_first_of(ends, begin), text.size())};
  return line.end == begin || is_expansion(trim(line.of(text))) ? std::nullopt : std::optional(line);
}

}  // namespace

std::size_t after_printer(std::string_view text, std::size_t at) {
  for (; at < text.size(); ++at) {
    if (text[at] != 'e' && text[at] != 'p') continue;
    const std::string_view name = text[at] == 'e' ? "echo" : "printf";
    if (text.substr(at).starts_with(name)) return at + name.size();
  }
  return std::string_view::npos;
}

void find_piped_passwords(std::string_view text, Spans& found) {
  for (const std::string_view reader :
       {"--password-stdin", "--with-token", "--token-stdin", "--passphrase-fd", "secret set "}) {
    for (std::size_t from = 0, at = 0; (at = text.find(reader, from)) != std::string_view::npos;
         from = at + reader.size()) {
      const std::size_t begin = from + start_of_last_line(text.substr(from, at - from));
      if (const std::optional<Span> literal = piped_literal(text.substr(begin, at - begin)))
        found.push_back({begin + literal->begin, begin + literal->end});
      if (const std::optional<Span> literal = here_string_after(text, at)) found.push_back(*literal);
      if (const std::optional<Span> literal = here_document_after(text, at)) found.push_back(*literal);
    }
  }
}

}  // namespace sbx
