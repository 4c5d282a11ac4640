// [[ ]]. Its terms are kept flat, so parentheses need a count and no recursion.
#include <array>

#include "policy/shell/parser.hpp"

namespace sbx::shell {
namespace {

constexpr std::array<std::string_view, 13> binary_tests{"=",   "==",  "!=",  "=~",  "-eq", "-ne", "-lt",
                                                        "-le", "-gt", "-ge", "-nt", "-ot", "-ef"};

bool is_unary_test(std::string_view word) {
  return word.size() == 2 && word[0] == '-' && is_one_of(word[1], "abcdefghknoprstuvwxzGLNORS");
}

}  // namespace

void Parser::read_test(Command& command) {
  command.kind = Command::Kind::test;
  expect_word("[[");
  std::size_t open_groups = 0;
  do {
    for (skip_newlines(); in_.peek() == '(' || in_.at_word("!"); skip_newlines()) {
      if (accept_test_operator(command, "(")) {
        ++open_groups;
      } else {
        accept_test_operator(command, "!");
      }
    }
    read_test_term(command);
    for (skip_newlines(); open_groups > 0 && accept_test_operator(command, ")"); skip_newlines())
      --open_groups;
  } while (accept_test_operator(command, "&&") || accept_test_operator(command, "||"));
  if (open_groups > 0) fail_unexpected(")");
  expect_word("]]");
}

void Parser::read_test_term(Command& command) {
  read_test_operand(command, Place::argument);
  if (is_unary_test(bare_text(command.words.back()))) return read_test_operand(command, Place::argument);
  if (accept_test_operator(command, "<") || accept_test_operator(command, ">")) {
    return read_test_operand(command, Place::argument);
  }
  for (const std::string_view test : binary_tests) {
    if (!in_.at_word(test)) continue;
    accept_test_operator(command, test);
    return read_test_operand(command, test == "=~" ? Place::regex : Place::argument);
  }
}

void Parser::read_test_operand(Command& command, Place place) {
  in_.skip_blanks();
  if (in_.at_word("]]")) fail_unexpected();
  read_word(command.words.emplace_back(), place);
  in_.skip_blanks();
}

bool Parser::accept_test_operator(Command& command, std::string_view token) {
  const std::size_t begin = in_.offset();
  if (!in_.accept(token)) return false;
  Word& word = command.words.emplace_back();
  word.range = {begin, in_.offset()};
  add_text(word, token, false, begin);
  return true;
}

}  // namespace sbx::shell
