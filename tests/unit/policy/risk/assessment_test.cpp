#include <map>
#include <random>

#include "policy/risk/assessment.hpp"
#include "policy/risk/word_list.hpp"
#include "tests/unit/policy/risk/judging.hpp"

namespace sbx::judging {
namespace {

// LINE, and then LAST.
Risk level_with(std::string_view line, const Word& last, const Context& context = {test_place().directory}) {
  SimpleCommand command{{}, {}, context};
  for (const std::string& word : argv_of(line)) command.words.emplace_back(word);
  command.words.push_back(last);
  const Policy policy;
  const Caller caller = test_caller();
  const Place place = test_place();
  Assessment assessment(policy, caller, place, 0);
  assessment.add_command(command);
  return std::move(assessment).verdict().risk;
}

}  // namespace

TEST_CASE("words may be partly unknown") {
  const Word variable("$X", Piece::unknown);
  CHECK(level_with("rm -rf", Word(variable).append("/")) == Risk::high);
  CHECK(level_with("rm -rf", Word("build/").append(variable)) == Risk::medium);
  CHECK(level_with("rm -f", variable) == Risk::medium);
  CHECK(level_with("rm -rf", Word("$HOME", Piece::home)) == Risk::critical);
  CHECK(level_with("rm -rf", Word("~")) == Risk::medium);
  CHECK(level_with("cat", variable) == Risk::low);
  CHECK(level_with("sed", variable) == Risk::medium);
  CHECK(level_with("env", Word(variable).append("/ls")) == Risk::medium);
  CHECK(level_with("bash -c", Word("$(curl u)", Piece::fetched)) == Risk::high);
  CHECK(level_with("bash", Word("<(curl u)", Piece::fetched)) == Risk::high);
}

TEST_CASE("the directory may be unknown") {
  CHECK(level_with("rm -rf", Word("build"), {}) == Risk::medium);
  CHECK(level_with("rm -rf", Word("*", Piece::glob), {}) == Risk::high);
  CHECK(level_with("rm -rf", Word("/etc"), {}) == Risk::critical);
}

TEST_CASE("input is code to a shell, an interpreter or a database") {
  const Context download{"/tmp", Word("curl u", Piece::fetched)};
  CHECK(level_with("nice sh", Word("-"), download) == Risk::high);
  CHECK(level_with("python3", Word("-"), download) == Risk::high);
  CHECK(level_with("python3", Word("tidy.py"), download) == Risk::medium);
  CHECK(level_with("jq", Word("."), download) == Risk::low);
  CHECK(level_with("psql", Word("app"), {"/tmp", Word("DROP TABLE a;")}) == Risk::high);
}

TEST_CASE("the place decides what a relative path means") {
  check_level(Risk::critical, {"rm -rf *", "rm -rf ."}, {"/home/dev", ""});
  check_level(Risk::high, {"cat .ssh/id_rsa"}, {"/home/dev", "/home/dev"});
  check_level(Risk::medium, {"rm -rf *", "rm -rf ../lib"}, {"/usr/src/app/build", "/usr/src/app"});
  check_level(Risk::high, {"rm -rf .", "rm -rf .."}, {"/tmp/a/app", "/tmp/a/app"});
}

TEST_CASE("nesting beyond the limit is high") {
  Strings argv(300, "env");
  argv.emplace_back("ls");
  const Verdict verdict = judge(argv, {}, test_caller(), test_place());
  CHECK(verdict.risk == Risk::high);
  CHECK(!verdict.parsed);
}

TEST_CASE("nested placeholders do not multiply") {
  Strings argv;
  for (int i = 0; i < 60; ++i) argv.insert(argv.end(), {"xargs", "-I", "{"});
  argv.insert(argv.end(), {"echo", "{{"});
  const Word once = Word("{{").replacing("{", Word("{}", Piece::listed));
  CHECK(once.replacing("{", Word("{}", Piece::listed)).text() == "{}{}");
  CHECK(judge(argv, {}, test_caller(), test_place()).risk == Risk::low);
}

TEST_CASE("the tables are sound") {
  std::map<std::string_view, const Area*> area_of_program;
  std::map<std::string_view, Risk> level_of_id;
  const auto check_roles = [](std::string_view roles) {
    while (!roles.empty()) {
      std::string_view name = take_item(roles);
      CHECK_MESSAGE(contains(role_names, take_item(name, '*')), roles);
    }
  };
  for (const Area* area : all_areas()) {
    for (const Rule& rule : area->rules.rows) {
      check_roles(rule.operands);
      CHECK_MESSAGE(level_of_id.emplace(rule.hazard.id, rule.hazard.level).first->second == rule.hazard.level,
                    rule.hazard.id);
      for (const std::string_view name : split(rule.programs, ' ')) {
        CHECK_MESSAGE(find_program(name).name == name, name);
        CHECK_MESSAGE(area_of_program.emplace(name, area).first->second == area, name);
      }
    }
    for (const Syntax& syntax : area->syntaxes.rows) {
      check_roles(syntax.operands);
      for (std::string_view option : split(syntax.options, ' ')) {
        CHECK_MESSAGE(take_item(option, '=').starts_with('-'), syntax.programs);
        check_roles(option.substr(option.starts_with('?') ? 1 : 0));
      }
      for (const std::string_view name : split(syntax.programs, ' '))
        CHECK_MESSAGE(find_program(name).is_known(), name);
    }
  }
}

TEST_CASE("a wrapper never lowers the level, whatever the words") {
  const Strings programs =
      argv_of("rm git sed awk find fd xargs env tar docker kill sh psql rsync chmod python sbx");
  const Strings words =
      argv_of(R"(`` - -- -rf -c -e -x -I -C -m -exec {} ; + / ~ * . = a=b push run s/[ \ " --f= -delete)");
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    Strings argv{programs[random() % programs.size()]};
    for (auto left = random() % 7; left > 0; --left) argv.push_back(words[random() % words.size()]);
    const Risk bare = judge(argv, {}, test_caller(), test_place()).risk;
    argv.insert(argv.begin(), "nice");
    CHECK_MESSAGE(judge(argv, {}, test_caller(), test_place()).risk >= bare, join(argv, " "));
  }
}

}  // namespace sbx::judging
