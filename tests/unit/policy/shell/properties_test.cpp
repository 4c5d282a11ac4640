#include <doctest/doctest.h>

#include <random>

#include "core/base/escape.hpp"
#include "tests/unit/policy/shell/sketch.hpp"

namespace sbx::shell {

namespace {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }

  std::string fragment() {
    static const std::vector<std::string_view> fragments = split(
        "a, ,\t,\n,;,&,|,(,),((,)),{ ,; },$(,${a,$((,$[,},[,],[[ , "
        "]],:-,/,#,~,',\",$',`,\\,\\\n,<,>&,<(,<<E,<<-E,"
        "\nE\n,a=,a=(,@(,if ,then ,; fi,for a ,in ,do ,; done,case a in ,;;, esac,! ,f() ,coproc , =~ ,\xff",
        ',');
    return std::string(fragments[below(fragments.size())]);
  }

  std::string fragments(std::size_t most) {
    std::string text;
    for (std::size_t count = below(most + 1); count > 0; --count) text += fragment();
    return text;
  }

 private:
  std::mt19937 engine_;
};

bool lies_within(Range inner, Range outer) {
  return outer.begin <= inner.begin && inner.begin <= inner.end && inner.end <= outer.end;
}

bool ranges_nest(const List& list, Range outer) {
  bool nest = true;
  for (const Pipeline& pipeline : list) {
    nest = nest && lies_within(pipeline.range, outer);
    for (const Command& command : pipeline.commands) {
      nest = nest && lies_within(command.range, pipeline.range) && ranges_nest(command.body, command.range);
      for (const Word& word : command.words) {
        nest = nest && lies_within(word.range, command.range);
        for (const Part& part : word.parts) {
          nest = nest && lies_within(part.range, word.range) && ranges_nest(part.commands, part.range);
        }
      }
    }
  }
  return nest;
}

// Whatever SOURCE is, a command before it is kept, and the result points into the script.
void check_any_script(const std::string& source) {
  const std::string whole = "first\n" + source;
  const Script script = parse(whole);
  CAPTURE(whole);
  REQUIRE(programs_in(script).at(0) == "first");
  REQUIRE(ranges_nest(script.commands, {0, whole.size()}));
  if (script.error) REQUIRE((script.error->offset <= whole.size() && !script.error->reason.empty()));
}

}  // namespace

TEST_CASE("quoted words parse back to the same bytes") {
  Dice dice(1);
  for (int round = 0; round < 3000; ++round) {
    Strings words{"program", dice.fragments(6), ""};
    for (std::size_t count = dice.below(8); count > 0; --count)
      words[2] += static_cast<char>(1 + dice.below(255));
    Strings read_back;
    const Command command = only_command(shell_join(words));
    for (const Word& word : command.words) read_back.push_back(literal_text(word).value_or("not literal"));
    CAPTURE(shell_join(words));
    REQUIRE(read_back == words);
  }
}

TEST_CASE("random text gives a tree or an error") {
  Dice dice(2);
  for (int round = 0; round < 20'000; ++round) check_any_script(dice.fragments(12));
}

TEST_CASE("damaged scripts give a tree or an error") {
  const Strings scripts{
      "if [[ $a =~ (b|c) ]]; then d \"${e:-$(f)}\" `g \\`h\\``; fi 2>&1",
      "a <<-E | b $(c <<F\nd\nF\n)\n\t$((1 + $(e)))\n\tE\nf",
      "f() { local a=(b [c]=$'d\\n'); for ((;;)) do case $a in b|c) ((d); e);; esac; done; }",
  };
  Dice dice(3);
  for (int round = 0; round < 10'000; ++round) {
    std::string script = scripts[dice.below(scripts.size())];
    const std::size_t place = dice.below(script.size());
    const std::size_t length = dice.below(4);
    check_any_script(script.replace(place, length, dice.fragments(2)));
  }
}

TEST_CASE("a line continuation changes nothing outside quotes") {
  const std::string script = "if ! A=1 a 2>&1 <<<${b:-$(c)}; then ((1)) && [[ $(d) == e ]] || f <(g); fi";
  for (std::size_t place = 0; place <= script.size(); ++place) {
    CAPTURE(place);
    CHECK(outcome_of(std::string(script).insert(place, "\\\n")) == "a c d f g");
  }
}

}  // namespace sbx::shell
