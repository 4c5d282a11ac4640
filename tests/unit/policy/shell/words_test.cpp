#include <doctest/doctest.h>

#include "tests/unit/policy/shell/sketch.hpp"

namespace sbx::shell {

TEST_CASE("shell words lose their quotes and remember them") {
  const std::vector<Example> examples{
      {R"(a'b c'"d"\e)", "a<b cde>"},
      {R"("")", "<>"},
      {R"("a\b\$\"\\")", R"(<a\b$"\>)"},
      {R"($"a $b")", "<a ><var(b)>"},
      {"a\\\nb\"c\\\nd\"'e\\\nf'", "ab<cde\\\nf>"},
      {R"($'\x41\101\u00e9\t\'\cI\q\x{42}')", "<AAé\t'\t\\qB>"},
      {R"($'a\0b'c)", "<a>c"},
      {R"("$'a'")", "<$'a'>"},
      {"a#b$", "a#b$"},
      {R"(a\)", R"(a<\>)"},
      {"{a,b}*.[ch]", "{a,b}*.[ch]"},
      {"!(a b|+(c)|$d)", "!(a b|+(c)|var(d))"},
      {"a\r", "a\r"},
  };
  for (const Example& example : examples) {
    CAPTURE(example.source);
    CHECK(sketch(only_command(cat(": ", example.source)).words.at(1)) == example.expected);
  }
}

TEST_CASE("a tilde is a home only where bash expands it") {
  const std::vector<Example> examples{
      {"~", "home()"},
      {"~root/a", "home(root)/a"},
      {R"("~"/a)", "<~>/a"},
      {R"(~"/a")", "~</a>"},
      {"a~", "a~"},
      {"of=~/a:~/b", "of=home()/a:home()/b"},
      {"--to=~/a", "--to=~/a"},
      {"${a:-~/b}", "var(a :- home()/b)"},
      {R"("${a:-~}")", "<var(a :- <~>)>"},
  };
  for (const Example& example : examples) {
    CAPTURE(example.source);
    CHECK(sketch(only_command(cat(": ", example.source)).words.at(1)) == example.expected);
  }
}

TEST_CASE("shell expansions are told apart") {
  const std::vector<Example> examples{
      {"$a_1-$12$@$$", "var(a_1)-var(1)2var(@)var($)"},
      {"${10}${#}${##}${#a}${!a}${!}", "var(10)var(#)var(# #)var(# a)var(! a)var(!)"},
      {"${#a[@]}", "var(# a[@])"},
      {"${a[$i+b[1]]:=c d}", "var(a[<var(i)>+b[1]] := c d)"},
      {R"("${a%%*.}")", "<var(a %% *.)>"},
      {R"("${a:-'b'"c"}")", "<var(a :- <'b'c>)>"},
      {R"(${a//\//$b/c})", "var(a // </>,var(b)/c)"},
      {"${a///}", "var(a // /)"},
      {"${a: -1:2}", "var(a :  -1:2)"},
      {"${a@Q}${a^^}${!a*}", "var(a @ Q)var(a ^^ )var(! a * )"},
      {"${a b}", "var(a bad  b)"},
      {R"sh($(a | b)"`c`")sh", "run(a b)<run(c)>"},
      {"x<(a)>(b)", "x<run(a)>run(b)"},
      {"$(((1+2)*3))$[a[1]]", "math((1+2)*3)math(a[1])"},
      {"$((a); (b))", "run(a b)"},
  };
  for (const Example& example : examples) {
    CAPTURE(example.source);
    CHECK(sketch(only_command(cat(": ", example.source)).words.at(1)) == example.expected);
  }
}

TEST_CASE("here-documents get their bodies") {
  const std::vector<Example> examples{
      {"a <<E\nb $c \"d\" \\$e\\\nf\nE", "<b ><var(c)>< \"d\" $ef\n>"},
      {"a <<'E'\n$(b)\\\nE", "<$(b)\\\n>"},
      {"a <<\\E\n`b`\nE", "<`b`\n>"},
      {"a <<-E\n\t\tb\n \tc\n\tE", "<b\n \tc\n>"},
      {"a <<E\n E\nE \nE", "< E\nE \n>"},
      {"a <<$E\nb\n$E", "<b\n>"},
      {"a <<\"\"\nb\n\nc", "<b\n>"},
      {"a <<E\nnever closed", "<never closed>"},
      {"a <<E\r\nb\r\nE\r\nc", "<b\r\n>"},
      {"a <<E", ""},
  };
  for (const Example& example : examples) {
    CAPTURE(example.source);
    CHECK(sketch(*only_command(example.source).redirects.at(0).body) == example.expected);
  }
}

}  // namespace sbx::shell
