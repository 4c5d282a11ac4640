// Words and their quoting.
#include <utility>

#include "policy/shell/ansi_c.hpp"
#include "policy/shell/parser.hpp"

namespace sbx::shell {
namespace {

// A run of ordinary text is copied in one step, up to one of these.
constexpr CharacterSet special_in_word(" \t\n|&;()<>\\'\"`$~");
constexpr CharacterSet special_in_quotes("\\\"`$");

std::string_view ordinary_run(std::string_view text, const CharacterSet& special) {
  std::size_t length = 0;
  while (length < text.size() && !special.has(text[length])) ++length;
  return text.substr(0, length);
}

bool continues_user_name(char c) { return continues_name(c) || is_one_of(c, "-+."); }

char last_unquoted(const Word& word) {
  if (word.parts.empty()) return end_of_text;
  const Part& part = word.parts.back();
  return part.kind != Part::Kind::literal || part.quoted || part.text.empty() ? end_of_text
                                                                              : part.text.back();
}

// The length of the `name=` or `name+=` that starts WORD, or 0. Bash expands `of=~/x` in arguments too.
std::size_t assignment_prefix(const Word& word) {
  if (word.parts.empty() || word.parts[0].kind != Part::Kind::literal || word.parts[0].quoted) return 0;
  // Looking no further than any real name goes keeps a word full of tildes linear.
  const std::string_view text = std::string_view(word.parts[0].text).substr(0, 256);
  const std::size_t length = name_length(text);
  if (length == 0) return 0;
  if (text.substr(length).starts_with("+=")) return length + 2;
  return text.substr(length).starts_with('=') ? length + 1 : 0;
}

bool tilde_may_follow(const Word& word, bool is_assigned_value) {
  if (word.parts.empty()) return true;
  const char last = last_unquoted(word);
  if (last == ':') return is_assigned_value || assignment_prefix(word) > 0;
  return last == '=' && !is_assigned_value && word.parts.size() == 1 &&
         assignment_prefix(word) == word.parts[0].text.size();
}

std::size_t closing_quote(std::string_view text, bool has_escapes) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\'') return i;
    if (has_escapes && text[i] == '\\') ++i;
  }
  return std::string_view::npos;
}

}  // namespace

// TEXT was read from BEGIN up to the cursor.
void Parser::add_text(Word& word, std::string_view text, bool quoted, std::size_t begin) {
  if (word.parts.empty() || word.parts.back().kind != Part::Kind::literal ||
      word.parts.back().quoted != quoted) {
    add_part(word, Part::Kind::literal, quoted).range.begin = begin;
  }
  word.parts.back().text += text;
  word.parts.back().range.end = in_.offset();
}

void Parser::take_text(Word& word, bool quoted) {
  const std::size_t begin = in_.offset();
  const char c = in_.take();
  add_text(word, {&c, 1}, quoted, begin);
}

void Parser::read_word(Word& word, Place place) {
  word.range.begin = in_.offset();
  continue_word(word, place);
  if (word.parts.empty()) fail_unexpected();
}

void Parser::continue_word(Word& word, Place place) {
  // Inside the parentheses of an extglob or a regex, metacharacters are text.
  std::size_t open_groups = 0;
  for (char c = in_.peek(); c != end_of_text; c = in_.peek()) {
    if (!special_in_word.has(c)) {
      const std::size_t begin = in_.offset();
      const std::string_view run = ordinary_run(in_.rest(), special_in_word);
      in_.jump(run.size());
      add_text(word, run, false, begin);
      continue;
    }
    if (c == '~' && tilde_may_follow(word, place == Place::assigned_value) && read_tilde(word, "/:"))
      continue;
    if (c == '(' && open_groups == 0 && place != Place::regex) {
      const bool is_extglob = is_one_of(last_unquoted(word), "?*+@!");
      if (!is_extglob || (place == Place::command_name && in_.peek(1) == ')')) break;
    }
    if (c == '(') {
      ++open_groups;
    } else if (c == ')' && open_groups > 0) {
      --open_groups;
    } else if (open_groups == 0 && in_.at_word_end() && !(c == '|' && place == Place::regex)) {
      break;
    }
    read_piece(word, Quoting::plain);
  }
  if (open_groups > 0) fail_unclosed("the ( of a pattern", word.range.begin);
  word.range.end = in_.offset();
}

bool Parser::read_tilde(Word& word, std::string_view closers) {
  Cursor ahead = in_;
  ahead.take();
  std::string user = ahead.take_while(continues_user_name);
  if (!ahead.at_word_end() && !is_one_of(ahead.peek(), closers)) return false;
  Part& part = add_part(word, Part::Kind::tilde, false);
  in_ = ahead;
  part.text = std::move(user);
  part.range.end = in_.offset();
  return true;
}

// One character, or one whole quotation or expansion.
void Parser::read_piece(Word& word, Quoting quoting) {
  const char c = in_.peek();
  const char after_dollar = c == '$' ? in_.peek(1) : end_of_text;
  const bool in_quotes = quoting == Quoting::double_quoted;
  if (c == '\\') return read_escape(word, in_quotes ? "$`\"\\}" : "");
  if (c == '\'' || after_dollar == '\'') return read_single_quotes(word, quoting);
  if (c == '"' || after_dollar == '"') return read_double_quotes(word);
  if (c == '`') return read_backquotes(word, quoting != Quoting::plain, false);
  if (c == '$') return read_dollar(word, quoting != Quoting::plain);
  const bool starts_processes = quoting == Quoting::plain || quoting == Quoting::subscript;
  if (starts_processes && in_.at_process_substitution()) return read_process_substitution(word);
  take_text(word, in_quotes);
}

// The backslash stays unless it comes before one of ESCAPABLE; if that is empty, before anything.
void Parser::read_escape(Word& word, std::string_view escapable) {
  const std::size_t begin = in_.offset();
  std::string_view text = in_.rest().substr(0, 2);
  in_.jump(text.size());
  if (text.size() == 2 && (escapable.empty() || is_one_of(text[1], escapable))) text.remove_prefix(1);
  add_text(word, text, true, begin);
}

void Parser::read_single_quotes(Word& word, Quoting quoting) {
  const std::size_t begin = in_.offset();
  const bool has_escapes = in_.accept('$');
  in_.take();
  const std::size_t start = in_.position();
  const std::size_t length = closing_quote(in_.rest(), has_escapes);
  if (length == std::string_view::npos) return fail_unclosed("the quote '", begin);
  const std::string_view written = in_.rest().substr(0, length);
  std::string text = has_escapes ? decode_ansi_c(written) : std::string(written);
  if (quoting == Quoting::plain) {
    in_.jump(length + 1);
    return add_text(word, text, true, begin);
  }
  const std::string_view mark = quoting == Quoting::double_quoted && !has_escapes ? "'" : "";
  add_text(word, mark, true, begin);
  in_.jump(length + 1);
  read_excerpt({.begin = start, .text = std::move(text)}, word);
  add_text(word, mark, true, in_.offset_of(start + length));
}

// The inside of double quotes, or all of a here-document.
void Parser::read_expanding_text(Word& word, bool in_double_quotes) {
  for (char c = in_.peek(); c != end_of_text && !(c == '"' && in_double_quotes); c = in_.peek()) {
    if (c == '\\') {
      read_escape(word, in_double_quotes ? "$`\\\"" : "$`\\");
    } else if (c == '`') {
      read_backquotes(word, true, in_double_quotes);
    } else if (c == '$') {
      read_dollar(word, true);
    } else {
      const std::size_t begin = in_.offset();
      const std::string_view run = c == '"' ? "\"" : ordinary_run(in_.rest(), special_in_quotes);
      in_.jump(run.size());
      add_text(word, run, true, begin);
    }
  }
}

void Parser::read_double_quotes(Word& word) {
  const std::size_t begin = in_.offset();
  in_.accept('$');
  in_.take();
  if (in_.accept('"')) return add_text(word, "", true, begin);
  read_expanding_text(word, true);
  if (!in_.accept('"')) fail_unclosed("the quote \"", begin);
}

// Reads up to one of CLOSERS. Each OPENER on the way makes the first of them text once.
void Parser::read_until(Word& word, std::string_view closers, char opener, Quoting quoting) {
  if (word.parts.empty()) word.range.begin = in_.offset();
  std::size_t open = 0;
  for (char c = in_.peek(); c != end_of_text; c = in_.peek()) {
    if (c == opener) {
      ++open;
    } else if (c == closers[0] && open > 0) {
      --open;
    } else if (is_one_of(c, closers)) {
      break;
    }
    read_piece(word, quoting);
  }
  word.range.end = in_.offset();
}

}  // namespace sbx::shell
