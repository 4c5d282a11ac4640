// Simple commands, assignments, functions and coprocesses.
#include <array>
#include <utility>

#include "policy/shell/ambiguity.hpp"
#include "policy/shell/parser.hpp"

namespace sbx::shell {
namespace {

constexpr std::array<std::string_view, 8> builtins_taking_arrays{"declare",  "typeset", "local", "export",
                                                                 "readonly", "alias",   "eval",  "let"};

bool is_one_word(const Command& command) {
  return command.words.size() == 1 && command.assignments.empty() && command.redirects.empty();
}

bool awaits_array(const Command& command, const Word& word) {
  if (command.words.empty() || !contains(builtins_taking_arrays, bare_text(command.words[0]))) return false;
  return !word.parts.empty() && !word.parts.back().quoted && word.parts.back().text.ends_with('=');
}

bool has_live_metacharacter(const Word& word) {
  return std::any_of(word.parts.begin(), word.parts.end(), [](const Part& part) {
    return part.kind == Part::Kind::literal && !part.quoted &&
           std::any_of(part.text.begin(), part.text.end(), [](char c) { return metacharacters.has(c); });
  });
}

bool redirect_follows_assignment(const Command& command) {
  return !command.assignments.empty() && !command.redirects.empty() &&
         command.redirects.back().range.begin > command.assignments[0].range.begin;
}

}  // namespace

void Parser::read_command(Command& command) {
  command.range.begin = in_.offset();
  if (compound_ahead() != nullptr) {
    read_compound(command);
  } else if (in_.accept_word("function")) {
    Word name;
    in_.skip_blanks();
    read_word(name, Place::command_name);
    read_function(command, name);
  } else if (in_.accept_word("coproc")) {
    read_coprocess(command);
  } else {
    read_simple_command(command);
  }
}

void Parser::read_simple_command(Command& command, bool may_name_coprocess) {
  if (at_list_end() || in_.at_word("!") || (in_.at_word_end() && !at_redirect())) return fail_unexpected();
  for (; at_redirect() || !in_.at_word_end(); in_.skip_blanks()) {
    if (may_name_coprocess && is_one_word(command) && compound_ahead() != nullptr) return;
    Word word{.range = {in_.offset(), in_.offset()}};
    if (at_redirect()) {
      read_redirect(command, nullptr);
    } else if (!command.words.empty() || !read_assignment(command, word)) {
      continue_word(word, command.words.empty() ? Place::command_name : Place::argument);
      if (in_.peek() == '(' && awaits_array(command, word)) read_array(word);
      if (names_descriptor(word)) {
        read_redirect(command, &word);
      } else {
        command.words.push_back(std::move(word));
      }
    }
    command.range.end = in_.offset();
  }
  if (in_.peek() != '(' || !is_one_word(command) || may_name_coprocess) return;
  const Word name = std::move(command.words[0]);
  command.words.clear();
  read_function(command, name);
}

// If there is no assignment here, what was read to find that out is left in WORD.
bool Parser::read_assignment(Command& command, Word& word) {
  if (!starts_name(in_.peek())) return false;
  const std::size_t begin = in_.offset();
  std::string name = in_.take_while(continues_name);
  add_text(word, name, false, begin);
  std::optional<Word> index;
  if (in_.peek() == '[') {
    take_text(word, false);
    read_until(index.emplace(), "]", '[', Quoting::subscript);
    // There bash no longer reads a subscript as a whole, and a `;` in it would start a command.
    if (redirect_follows_assignment(command) && has_live_metacharacter(*index)) {
      fail("ambiguous subscript after a redirection", begin);
    }
    expect(']');
  }
  const bool appends = in_.accept("+=");
  if (!appends && !in_.accept('=')) {
    if (!index) return false;
    std::move(index->parts.begin(), index->parts.end(), std::back_inserter(word.parts));
    add_text(word, "]", false, index->range.end);
    return false;
  }
  Word value{.range = {in_.offset(), in_.offset()}};
  if (in_.peek() == '(') read_array(value);
  continue_word(value, Place::assigned_value);
  command.assignments.push_back(
      {{begin, in_.offset()}, std::move(name), std::move(index), appends, std::move(value)});
  return true;
}

void Parser::read_array(Word& word) {
  const Level level(*this);
  Part& array = add_part(word, Part::Kind::array, false);
  in_.take();
  const std::size_t documents = pending_.size();
  for (skip_newlines(); !in_.at_word_end(); skip_newlines()) {
    Word& element = array.words.emplace_back();
    element.range.begin = in_.offset();
    if (in_.peek() == '[') {
      take_text(element, false);
      read_until(element, "]", '[', Quoting::subscript);
      if (spells_substitution(element, true))
        report("bash would expand this subscript twice", element.range.begin);
    }
    continue_word(element, Place::argument);
  }
  if (pending_.size() != documents)
    report("a here-document must not start inside an array", array.range.begin);
  expect(')');
  array.range.end = in_.offset();
  continue_word(word, Place::argument);
}

void Parser::read_function(Command& command, const Word& name) {
  command.kind = Command::Kind::function;
  // Bash expands nothing in the name, and defines no function if it is not plain.
  command.name = literal_text(name).value_or("");
  in_.skip_blanks();
  Cursor ahead = in_;
  if (ahead.accept('(')) {
    ahead.skip_blanks();
    if (ahead.accept(')')) in_ = ahead;
  }
  const bool needs_parentheses = name.range.begin == command.range.begin;
  if (needs_parentheses && in_.position() != ahead.position()) return fail_unexpected();
  skip_newlines();
  Pipeline& body = command.body.emplace_back();
  read_compound(body.commands.emplace_back());
  body.range = body.commands[0].range;
  command.range.end = body.range.end;
}

void Parser::read_coprocess(Command& command) {
  command.kind = Command::Kind::coprocess;
  in_.skip_blanks();
  Pipeline& body = command.body.emplace_back();
  Command& inner = body.commands.emplace_back();
  inner.range.begin = in_.offset();
  if (compound_ahead() != nullptr) {
    read_compound(inner);
  } else {
    read_simple_command(inner, true);
    if (is_one_word(inner) && compound_ahead() != nullptr) {
      command.words.swap(inner.words);
      read_compound(inner);
    }
  }
  body.range = inner.range;
  command.range.end = body.range.end;
}

}  // namespace sbx::shell
