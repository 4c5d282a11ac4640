// Everything that starts with $, a backquote, <( or >(.
#include <array>
#include <utility>

#include "policy/shell/ambiguity.hpp"
#include "policy/shell/parser.hpp"

namespace sbx::shell {
namespace {

constexpr std::string_view special_parameters = "@*#?-$!";

// Each comes before the operations that it starts with.
constexpr std::array<std::string_view, 25> parameter_operations{
    ":-", ":=", ":?", ":+", ":",  "-", "=",  "?", "+",  "##", "#", "%%", "%",
    "//", "/#", "/%", "/",  "^^", "^", ",,", ",", "~~", "~",  "@", "*"};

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
    read_expression(part.words.emplace_back(), '[', ']');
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
  read_expression(words.emplace_back(), '(', ')');
  if (in_.peek() == end_of_text) fail_unclosed("((", begin);
  if (failed_ || in_.accept("))")) return true;
  words.pop_back();
  // Bash looks for the document after the text that it reads again, and runs the lines meant for it.
  const std::string_view text = in_.since(start);
  if (mentions(text, "\n") && (!pending_.empty() || mentions(text, "<<"))) {
    report("a here-document in (( needs a space between the parentheses", begin);
  }
  state_.not_arithmetic.insert(begin);
  in_.move_to(start);
  count_reread(text.size());
  return false;
}

void Parser::read_expression(Word& word, char opener, char closer) {
  const std::size_t start = in_.position();
  read_until(word, {&closer, 1}, opener, Quoting::arithmetic);
  if (in_.peek() == closer && !brackets_balance(in_.since(start), opener, closer)) {
    report("ambiguous brackets in arithmetic", word.range.begin);
  }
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
  const bool replaces = part.operation[0] == '/';
  read_parameter_operand(part, replaces ? "}/" : "}");
  if (replaces && in_.accept('/')) read_parameter_operand(part, "}");
}

void Parser::read_parameter_operand(Part& part, std::string_view closers) {
  // A pattern keeps its own quoting inside double quotes; a default value does not.
  Quoting quoting = Quoting::plain;
  if (part.operation == ":") quoting = Quoting::arithmetic;
  if (part.quoted && is_one_of(part.operation.back(), "-=+")) quoting = Quoting::double_quoted;
  if (part.quoted && part.operation.back() == '?') quoting = Quoting::subscript;

  Word& word = part.words.emplace_back();
  const std::size_t start = in_.position();
  word.range.begin = in_.offset();
  if (quoting == Quoting::plain && in_.peek() == '~') read_tilde(word, "/}");
  const bool may_start_with_slash = part.operation == "//" && part.words.size() == 1 && word.parts.empty();
  if (may_start_with_slash && in_.peek() == '/') take_text(word, false);
  read_until(word, closers, end_of_text, quoting);
  if (quoting == Quoting::plain) return;
  if (spells_substitution(word, false) || has_backquote_and_escaped_quote(in_.since(start))) {
    report("ambiguous quoting in ${ }", word.range.begin);
  }
}

}  // namespace sbx::shell
