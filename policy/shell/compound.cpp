// Subshells, groups, (( )), if, loops and case.
#include <utility>

#include "policy/shell/parser.hpp"

namespace sbx::shell {

Parser::CompoundReader Parser::compound_ahead() {
  struct Opener {
    std::string_view word;
    CompoundReader reader;
  };
  static constexpr std::array<Opener, 8> openers{{{"{", &Parser::read_group},
                                                  {"[[", &Parser::read_test},
                                                  {"if", &Parser::read_if},
                                                  {"while", &Parser::read_while},
                                                  {"until", &Parser::read_while},
                                                  {"for", &Parser::read_for},
                                                  {"select", &Parser::read_for},
                                                  {"case", &Parser::read_case}}};
  const char c = in_.peek();
  if (c == '(') return &Parser::read_parenthesized;
  for (const Opener& opener : openers) {
    if (opener.word[0] == c && in_.at_word(opener.word)) return opener.reader;
  }
  return nullptr;
}

void Parser::read_compound(Command& command) {
  const Level level(*this);
  const CompoundReader reader = compound_ahead();
  if (reader == nullptr) return fail_unexpected();
  command.range.begin = in_.offset();
  (this->*reader)(command);
  command.range.end = in_.offset();
  read_trailing_redirects(command);
}

void Parser::read_parenthesized(Command& command) {
  command.kind = Command::Kind::arithmetic;
  if (read_arithmetic(command.words)) return;
  command.kind = Command::Kind::subshell;
  in_.take();
  read_filled_list(command.body);
  expect(')');
}

void Parser::read_group(Command& command) {
  command.kind = Command::Kind::group;
  expect_word("{");
  read_filled_list(command.body);
  expect_word("}");
}

void Parser::read_if(Command& command) {
  command.kind = Command::Kind::if_clause;
  expect_word("if");
  do {
    Clause& clause = command.clauses.emplace_back();
    read_filled_list(clause.condition);
    expect_word("then");
    read_filled_list(clause.body);
  } while (in_.accept_word("elif"));
  if (in_.accept_word("else")) read_filled_list(command.clauses.emplace_back().body);
  expect_word("fi");
}

void Parser::read_while(Command& command) {
  const bool is_while = in_.at_word("while");
  command.kind = is_while ? Command::Kind::while_loop : Command::Kind::until_loop;
  expect_word(is_while ? "while" : "until");
  Clause& clause = command.clauses.emplace_back();
  read_filled_list(clause.condition);
  expect_word("do");
  read_filled_list(clause.body);
  expect_word("done");
}

void Parser::read_for(Command& command) {
  const bool is_for = in_.at_word("for");
  command.kind = is_for ? Command::Kind::for_loop : Command::Kind::select_loop;
  expect_word(is_for ? "for" : "select");
  in_.skip_blanks();
  if (is_for && read_arithmetic(command.words)) {
    command.kind = Command::Kind::arithmetic_loop;
    in_.skip_blanks();
    in_.accept(';');
  } else {
    read_loop_words(command);
  }
  skip_newlines();
  const bool is_braced = in_.accept_word("{");
  if (!is_braced) expect_word("do");
  read_filled_list(command.body);
  expect_word(is_braced ? "}" : "done");
}

void Parser::read_loop_words(Command& command) {
  Word name;
  read_word(name);
  command.name = bare_text(name);
  in_.skip_blanks();
  if (!in_.accept(';')) {
    skip_newlines();
    if (in_.accept_word("in")) {
      for (in_.skip_blanks(); !in_.at_word_end(); in_.skip_blanks()) read_word(command.words.emplace_back());
      if (in_.peek() != '\n') expect(';');
      return;
    }
  }
  Part arguments{.kind = Part::Kind::parameter, .quoted = true, .range = name.range, .text = "@"};
  command.words.push_back({name.range, {std::move(arguments)}});
}

void Parser::read_case(Command& command) {
  command.kind = Command::Kind::case_clause;
  expect_word("case");
  in_.skip_blanks();
  read_word(command.words.emplace_back());
  skip_newlines();
  expect_word("in");
  for (skip_newlines(); in_.peek() != end_of_text && !in_.at_word("esac"); skip_newlines()) {
    Clause& clause = command.clauses.emplace_back();
    in_.accept('(');
    do {
      in_.skip_blanks();
      read_word(clause.patterns.emplace_back());
      in_.skip_blanks();
    } while (in_.accept('|'));
    expect(')');
    read_list(clause.body);
    if (!in_.accept(";;&") && !in_.accept(";;") && !in_.accept(";&")) break;
  }
  expect_word("esac");
}

}  // namespace sbx::shell
