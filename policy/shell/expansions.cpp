// Everything that starts with $, a backquote, <( or >(.
#include <array>
#include <utility>

#include "policy/shell/parser.hpp"

namespace sbx::shell {
namespace {

constexpr std::string_view special_parameters = "@*#?-$!";

// Each comes before the operations that it starts with.
constexpr std::array<std::string_view, 25> parameter_operations{
    ":-", ":=", ":?", ":+", ":",  "-", "=",  "?", "+",  "##", "#", "%%", "%",
    "//", "/#", "/%", "/",  "^^", "^", ",,", ",", "~~", "~",  "@", "*"};

// Only (( that opens subshells, nested many times around a long text, comes near this.
constexpr std::size_t most_bytes_reread = 4 * max_script_bytes;

}  // namespace

Part& Parser::add_part(Word& word, Part::Kind kind, bool quoted) {
  Part& part = word.parts.emplace_back();
  part.kind = kind;
  part.quoted = quoted;
  part.range.begin = in_.offset();
  return part;
}

void Parser::read_dollar(Word& word, bool quoted) {
  const char next = in_.peek(1);
  const bool is_bracketed = is_one_of(next, "({[");
  if (!is_bracketed && !continues_name(next) && !is_one_of(next, special_parameters)) {
    return take_text(word, quoted);
  }
  Part& part = add_part(word, Part::Kind::parameter, quoted);
  in_.take();
  if (!is_bracketed) {
    part.text = starts_name(next) ? in_.take_while(continues_name) : std::string(1, in_.take());
    part.range.end = in_.offset();
    return;
  }
  const Level level(*this);
  if (in_.accept('[')) {
    part.kind = Part::Kind::arithmetic;
    read_until(part.words.emplace_back(), "]", '[', Quoting::arithmetic);
    if (!in_.accept(']')) fail_unclosed("$[", part.range.begin);
  } else if (in_.accept('{')) {
    read_braced_parameter(part);
  } else if (read_arithmetic(part.words)) {
    part.kind = Part::Kind::arithmetic;
  } else {
    part.kind = Part::Kind::command;
    in_.take();
    read_substitution(part, ')');
  }
  part.range.end = in_.offset();
}

// Reads ((...)), or nothing if the parentheses do not close together, as in `((a); b)`. Remembering that
// keeps nested retries from multiplying.
bool Parser::read_arithmetic(std::vector<Word>& words) {
  const std::size_t start = in_.position();
  const std::size_t begin = in_.offset();
  if (state_.not_arithmetic.contains(begin) || !in_.accept("((")) return false;
  const bool had_error = state_.error.has_value();
  read_until(words.emplace_back(), ")", '(', Quoting::arithmetic);
  if (in_.peek() == end_of_text) fail_unclosed("((", begin);
  if (failed_ || in_.accept("))")) return true;
  words.pop_back();
  if (!had_error) state_.error.reset();
  state_.not_arithmetic.insert(begin);
  state_.bytes_reread += in_.position() - start;
  in_.move_to(start);
  if (state_.bytes_reread > most_bytes_reread) refuse_nesting("too many nested (( that are not arithmetic");
  return false;
}

// A newline in here does not start the documents that were announced outside.
void Parser::read_substitution(Part& part, char closer) {
  std::vector<PendingDocument> outer_documents = std::exchange(pending_, {});
  const char outer_closer = std::exchange(substitution_closer_, closer);
  read_list(part.commands);
  expect(closer);
  // Versions of bash disagree on where such a document is.
  if (!pending_.empty()) fail("a here-document must end inside its substitution", part.range.begin);
  substitution_closer_ = outer_closer;
  pending_ = std::move(outer_documents);
}

void Parser::read_process_substitution(Word& word) {
  const Level level(*this);
  Part& part = add_part(word, Part::Kind::process, false);
  part.operation = in_.take();
  in_.take();
  read_substitution(part, ')');
  part.range.end = in_.offset();
}

void Parser::read_backquotes(Word& word, bool quoted, bool in_double_quotes) {
  const Level level(*this);
  Part& part = add_part(word, Part::Kind::command, quoted);
  in_.take();
  Excerpt inside{.begin = in_.position()};
  const std::string_view rest = in_.rest();
  std::size_t length = 0;
  for (; length < rest.size() && rest[length] != '`'; ++length) {
    if (rest[length] == '\\' && length + 1 < rest.size()) {
      const char escaped = rest[++length];
      if (escaped == '\n') {
        inside.drop(2);
        continue;
      }
      if (is_one_of(escaped, in_double_quotes ? "$`\\\"" : "$`\\")) {
        inside.drop(1);
      } else {
        inside.text += '\\';
      }
    }
    inside.text += rest[length];
  }
  if (length == rest.size()) return fail_unclosed("the backquote", part.range.begin);
  in_.jump(length + 1);
  part.range.end = in_.offset();
  read_excerpt(inside, part.commands);
}

void Parser::read_braced_parameter(Part& part) {
  // Since bash 5.3, ${ list; } and ${| list; } run the list.
  if (is_one_of(in_.peek(), " \t\n|")) {
    part.kind = Part::Kind::command;
    in_.accept('|');
    return read_substitution(part, '}');
  }
  read_parameter_name(part);
  if (!part.text.empty() && in_.accept('[')) {
    read_until(part.index.emplace(), "]}", '[', Quoting::arithmetic);
    expect(']');
  }
  if (part.text.empty() || in_.peek() != '}') read_parameter_operation(part);
  if (!in_.accept('}')) fail_unclosed("${", part.range.begin);
}

void Parser::read_parameter_name(Part& part) {
  const char second = in_.peek(1);
  const bool name_follows =
      continues_name(second) || (is_one_of(second, special_parameters) && in_.peek(2) == '}');
  if (is_one_of(in_.peek(), "#!") && name_follows) part.prefix = in_.take();
  const char first = in_.peek();
  if (continues_name(first)) {
    part.text = in_.take_while(is_digit(first) ? is_digit : continues_name);
  } else if (is_one_of(first, special_parameters) && !(first == '$' && is_one_of(in_.peek(1), "({['\"$"))) {
    part.text = in_.take();
  }
}

void Parser::read_parameter_operation(Part& part) {
  part.operation = "bad";
  for (const std::string_view operation : parameter_operations) {
    if (part.text.empty() || !in_.accept(operation)) continue;
    part.operation = operation;
    break;
  }
  // A pattern keeps its own quoting inside double quotes; a default value does not.
  const bool is_value = is_one_of(part.operation.back(), "-=?+");
  Quoting quoting = is_value && part.quoted ? Quoting::double_quoted : Quoting::plain;
  if (part.operation == ":") quoting = Quoting::arithmetic;
  const bool replaces = part.operation[0] == '/';
  const auto read_operand = [&](std::string_view closers) {
    Word& word = part.words.emplace_back();
    word.range.begin = in_.offset();
    if (quoting == Quoting::plain && in_.peek() == '~') read_tilde(word, "/}");
    if (part.operation == "//" && part.words.size() == 1 && word.parts.empty() && in_.peek() == '/') {
      take_text(word, false);
    }
    read_until(word, closers, end_of_text, quoting);
  };
  read_operand(replaces ? "}/" : "}");
  if (replaces && in_.accept('/')) read_operand("}");
}

}  // namespace sbx::shell
