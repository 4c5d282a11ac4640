#include <doctest/doctest.h>

#include "tests/unit/policy/shell/sketch.hpp"

namespace sbx::shell {

TEST_CASE("pipelines know how they are joined") {
  const List list = parse("a; ! b | c && time d || e & f").commands;
  REQUIRE(list.size() == 5);
  CHECK((list[1].negated && list[1].commands.size() == 2 && list[1].link == Pipeline::Link::always));
  CHECK((list[2].timed && list[2].link == Pipeline::Link::on_success));
  CHECK(list[3].link == Pipeline::Link::on_failure);
  for (std::size_t i = 0; i < list.size(); ++i) CHECK(list[i].background == (i >= 1 && i <= 3));
}

TEST_CASE("redirections have a kind, a descriptor and a target") {
  using enum Redirect::Kind;
  const Command command = only_command("a <b 2>c >>d >|e {f}<>g &>h &>>i <&3 4>&- <<j <<<k 5 >l");
  std::vector<Redirect::Kind> kinds;
  Strings ends;
  for (const Redirect& redirect : command.redirects) {
    kinds.push_back(redirect.kind);
    ends.push_back(redirect.descriptor + sketch(redirect.target));
  }
  CHECK(kinds == std::vector{read, write, append, clobber, read_write, write_both, append_both,
                             duplicate_read, duplicate_write, here_document, here_string, write});
  CHECK(join(ends, " ") == "b 2c d e {f}g h i 3 4- j k l");
  CHECK(command.words.size() == 2);
}

TEST_CASE("assignments come before the name, and are words after it") {
  const Command command = only_command("A=~/x:~ B[$i]+=y C=(1 [k]=$v) D= declare E=(2) F=z");
  REQUIRE(command.assignments.size() == 4);
  CHECK(sketch(command.assignments[0].value) == "home()/x:home()");
  CHECK((command.assignments[1].name == "B" && command.assignments[1].appends));
  CHECK(sketch(command.assignments[1].index.value_or(Word{})) == "<var(i)>");
  CHECK(sketch(command.assignments[2].value) == "array(1,[k]=var(v))");
  CHECK(command.assignments[3].value.parts.empty());
  CHECK(sketch(command.words.at(1)) == "E=array(2)");
  CHECK(sketch(only_command("a[bc]d").words.at(0)) == "a[bc]d");
}

TEST_CASE("compound commands keep their names and words") {
  const Command loop = only_command("for i; do a; done >x");
  CHECK((loop.kind == Command::Kind::for_loop && loop.name == "i" && loop.redirects.size() == 1));
  CHECK(sketch(loop.words.at(0)) == "<var(@)>");
  CHECK(only_command("f-g () { a; }").name == "f-g");
  CHECK(only_command("if a; then b; else c; fi").clauses.at(1).condition.empty());
  CHECK(only_command("[[ ! a < b && (c) ]]").words.size() == 8);
  CHECK(sketch(only_command("coproc N { a; }").words.at(0)) == "N");
}

TEST_CASE("ranges point into the script, also from backquotes and here-documents") {
  const std::string source = "A=1 a `b \\$c; d e` 2>f <<-E  # g\n\t\th\n\t$(i j)\n\tE\n";
  const auto written = [&](Range range) { return source.substr(range.begin, range.end - range.begin); };
  const Command command = only_command(source);
  CHECK(written(command.range) == "A=1 a `b \\$c; d e` 2>f <<-E");
  CHECK(written(command.assignments.at(0).range) == "A=1");
  CHECK(written(command.redirects.at(0).range) == "2>f");
  const List& backquoted = command.words.at(1).parts.at(0).commands;
  CHECK(written(backquoted.at(0).range) == "b \\$c");
  CHECK(written(backquoted.at(1).range) == "d e");
  CHECK(written(command.redirects.at(1).body->parts.at(1).commands.at(0).range) == "i j");
}

}  // namespace sbx::shell
