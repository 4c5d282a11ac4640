#include <doctest/doctest.h>

#include "tests/unit/policy/shell/sketch.hpp"

namespace sbx::shell {

TEST_CASE("a shell syntax error says what is wrong") {
  const std::vector<Example> examples{
      {"fi", "error: unexpected `fi`"},
      {"a;;", "error: unexpected `;;`"},
      {"a &&", "error: unexpected end of script"},
      {"a | ! b", "error: unexpected `!`"},
      {"a >\nb", "error: unexpected end of line"},
      {"a b (c)", "error: unexpected `(`"},
      {"(a) b", "error: unexpected `b`"},
      {"{ }", "error: unexpected `}`"},
      {"f() a", "error: unexpected `a`"},
      {"if a; then b", "error: unexpected end of script where `fi` should be"},
      {"if a; then\r\nb\r\nfi\r\n", "error: unexpected end of script where `then` should be"},
      {"[[ a b ]]", "error: unexpected `b` where `]]` should be"},
      {"[[ -f ]]", "error: unexpected `]]`"},
      {"a 'b", "error: the quote ' is never closed"},
      {R"(a "b)", R"(error: the quote " is never closed)"},
      {"a `b", "error: the backquote is never closed"},
      {"a ${b", "error: ${ is never closed"},
      {"a $((b", "error: (( is never closed"},
  };
  for (const Example& example : examples) {
    CAPTURE(example.source);
    CHECK(outcome_of(example.source) == example.expected);
  }
}

TEST_CASE("text that bash reads in two ways is refused") {
  const std::vector<Example> examples{
      {": $((a $(case x in y) :;; esac)))", "error: ambiguous brackets in arithmetic"},
      {"(( ${x:-)) \na\n(( } ))", "error: ambiguous brackets in arithmetic"},
      {": $[ ${x:-] \na\n: } ]", "error: ambiguous brackets in arithmetic"},
      {R"(: "${x:-"$"(a)}")", "error: ambiguous quoting in ${ }"},
      {R"sh(: "${x:-"$\(a)"}")sh", "error: ambiguous quoting in ${ }"},
      {R"(: "${x:-"`: \"; a; \"`"}")", "error: ambiguous quoting in ${ }"},
      {R"(x=([\$(a)]=1))", "error: bash would expand this subscript twice"},
      {"x=1 >y z[ ; a ; ]=1", "error: ambiguous subscript after a redirection"},
      {"{x[$i]}>y a", "error: a descriptor's subscript must be plain text"},
      {": <<E; ((:\na\nE\n) )", "error: a here-document in (( needs a space between the parentheses"},
      {": <<E; x=(\nE\n)", "error: a here-document must not start inside an array"},
      {": $(: <<E)\nE", "error: a here-document must end inside its substitution"},
      {": <<$(a)\n$(a)", "error: a here-document's delimiter must be plain text"},
  };
  for (const Example& example : examples) {
    CAPTURE(example.source);
    CHECK(outcome_of(example.source) == example.expected);
  }
}

TEST_CASE("the commands that bash would run despite an error are kept") {
  const std::vector<Example> examples{
      {"a\nb && c\nif d; then", "a b c"},
      {"a `b\nfi`; c", "a b c"},
      {"a <<E\n$(b) $(\nE\nc", "a b c"},
  };
  for (const Example& example : examples) {
    CAPTURE(example.source);
    CHECK(join(programs_in(example.source), " ") == example.expected);
  }
}

TEST_CASE("a shell syntax error has a place") {
  const ParseError error = parse("a\nb `c \\$d; fi`").error.value_or(ParseError{});
  CHECK(error.kind == ParseError::Kind::syntax);
  CHECK(error.offset == 12);
  CHECK(error.line == 2);
  CHECK(error.column == 11);
}

TEST_CASE("a NUL is an error that hides no command, and other bytes are text") {
  const std::string with_nul("a; b\0c", 6);
  CHECK(outcome_of(with_nul) == "error: unexpected NUL byte");
  CHECK(programs_in(with_nul) == Strings{"a", "bc"});
  CHECK(outcome_of("\xff\xc3;b") == "\xff\xc3 b");
  CHECK(outcome_of("(a) \x1b[2J") == R"(error: unexpected `\x1b[2J`)");
}

}  // namespace sbx::shell
