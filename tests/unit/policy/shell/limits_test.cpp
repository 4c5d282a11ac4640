#include <doctest/doctest.h>

#include "tests/unit/policy/shell/sketch.hpp"

namespace sbx::shell {

namespace {

std::string repeated(std::string_view text, std::size_t times) {
  std::string whole;
  while (times-- > 0) whole += text;
  return whole;
}

bool refused_as(ParseError::Kind kind, std::string_view source) {
  const Script script = parse(source);
  return script.error && script.error->kind == kind;
}

}  // namespace

TEST_CASE("a script may be 1 MB and no more") {
  CHECK(outcome_of("a #" + std::string(max_script_bytes - 3, 'x')) == "a");
  CHECK(refused_as(ParseError::Kind::too_large, std::string(max_script_bytes + 1, ' ')));
}

TEST_CASE("every construct may nest 200 deep and no more") {
  const std::vector<std::pair<std::string_view, std::string_view>> constructs{{"( ", " )"},
                                                                              {"{ ", "; }"},
                                                                              {"$(", ")"},
                                                                              {"\"$(", ")\""},
                                                                              {"<(", ")"},
                                                                              {"${a:-", "}"},
                                                                              {"$((", "))"},
                                                                              {"$[", "]"},
                                                                              {"${a[", "]}"},
                                                                              {"if a; then ", "; fi"},
                                                                              {"f() { ", "; }"},
                                                                              {"coproc { ", "; }"},
                                                                              {"case a in a) ", ";; esac"}};
  for (const auto& [opener, closer] : constructs) {
    const std::string deepest = repeated(opener, max_nesting) + "a" + repeated(closer, max_nesting);
    CAPTURE(deepest);
    CHECK_FALSE(parse(deepest).error);
    CHECK(refused_as(ParseError::Kind::too_deep, cat(opener, deepest, closer)));
    CHECK(refused_as(ParseError::Kind::too_deep, repeated(opener, 50'000)));
  }
  CHECK(refused_as(ParseError::Kind::too_deep, repeated("a <<E\n$(", 1000)));
  CHECK(refused_as(ParseError::Kind::too_deep, "`fi` `" + repeated("$(", 200) + "`"));
}

TEST_CASE("long chains are not nesting") {
  constexpr std::size_t length = 50'000;
  CHECK(programs_in(repeated("a && ", length) + "a").size() == length + 1);
  CHECK(programs_in(repeated("a | ", length) + "a").size() == length + 1);
  CHECK(programs_in("if a; then a; " + repeated("elif a; then a; ", length) + "fi").size() == 2 * length + 2);
  CHECK(outcome_of(repeated("! time ", length) + "a") == "a");
  CHECK(outcome_of("[[ " + repeated("( ! ", length) + "$(a)" + repeated(" )", length) + " ]]") == "a");
}

TEST_CASE("nesting cannot make a long text be read over and over") {
  const auto nested = [](const std::string& inside) {
    return repeated("$((", 90) + inside + repeated(") )", 90);
  };
  CHECK(outcome_of(nested("a")) == "a");
  CHECK(refused_as(ParseError::Kind::too_deep, nested(std::string(500'000, 'a'))));
  CHECK(refused_as(ParseError::Kind::too_deep, repeated("a <<E\n$(", 90) + std::string(500'000, '\n')));
}

}  // namespace sbx::shell
