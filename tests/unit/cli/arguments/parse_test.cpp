#include <doctest/doctest.h>

#include "cli/arguments/complete.hpp"
#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/completion_values.hpp"
#include "core/base/error.hpp"

namespace sbx {
namespace {

Arguments parsed(const Strings& words) {
  const Selection selection = select_command(all_commands(), words);
  REQUIRE(selection.command != nullptr);
  return parse_arguments(*selection.command, selection.rest);
}

std::string completed(const Strings& words) { return complete(all_commands(), words, completion_values); }

}  // namespace

TEST_CASE("values and a program's arguments arrive byte for byte") {
  const Strings awkward{"", "[a,b]", "--help", "'q'", " pad ", "%%", "++", "{}", "\xff"};
  for (const std::string& value : awkward) {
    CHECK(parsed({"run", "--read", value, "--read=" + value, "x"}).all("read") == Strings{value, value});
    CHECK(parsed({"run", "-qc", value}).value("command") == value);
  }
  Strings words{"run", "--"};
  words.insert(words.end(), awkward.begin(), awkward.end());
  CHECK(parsed(words).operands == awkward);
  CHECK(parsed({"run", "-v", "ls", "-q"}).operands == Strings{"ls", "-q"});
  CHECK(parsed({"run", "--timeout", "1s", "--timeout", "2s", "x"}).all("timeout") == Strings{"2s"});
}

TEST_CASE("wrong usage is an error") {
  CHECK_THROWS_WITH_AS(parsed({"run", "--timeuot=1"}), "unknown option --timeuot", Error);
  CHECK_THROWS_WITH_AS(parsed({"run", "--timeout", "--", "x"}), "--timeout needs a value", Error);
  CHECK_THROWS_WITH_AS(parsed({"run", "--require=no", "x"}), "--require takes no value", Error);
  CHECK_THROWS_WITH_AS(parsed({"audit", "show"}), "RUN is missing", Error);
  CHECK_THROWS_WITH_AS(parsed({"doctor", "x"}), "unexpected argument x", Error);
}

TEST_CASE("completion follows the commands' own declarations") {
  CHECK(completed({"doc"}).starts_with("words\ndoctor\t"));
  CHECK(completed({"audit", "sh"}).starts_with("words\nshow\t"));
  CHECK(completed({"audit", "--fail"}).starts_with("words\n--failed\t"));
  CHECK(completed({"run", "--backend", "n"}) == "words\nnative\nnone\n");
  CHECK(completed({"run", "--read", ""}) == "files\n");
  CHECK(completed({"box", "apply", "sketch", ""}) == "files\n");
  CHECK(completed({"box", "apply", "sketch", "first", ""}) == "files\n");
  CHECK(completed({"run", "--read", "x", "--", "gi"}) == "command 4\n");
  CHECK(completed({"run", "git", "--no"}) == "command 1\n");
}

}  // namespace sbx
