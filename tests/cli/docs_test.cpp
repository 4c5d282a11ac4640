#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "core/model/backend.hpp"
#include "core/sys/files.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/fixture.hpp"
#include "tests/support/paths.hpp"

namespace sbx::test {
namespace {

std::string manual_page(const std::string& name) { return read_file(source_dir() + "/man/" + name).value(); }
std::string in_roff(std::string_view text) { return replace_all(text, "-", "\\-"); }

TEST_CASE("the manual has every command, option and gap") {
  const std::string manual = manual_page("sbx.1") + manual_page("sbx-agent.1") + manual_page("sbx-hook.1") +
                             manual_page("sbx-session.1");
  for (const Command* command : all_commands()) {
    CHECK_MESSAGE(mentions(manual, cat(".SS sbx ", command->name, '\n')), command->name);
    for (const Option& option : options_of(*command))
      CHECK_MESSAGE(mentions(manual, in_roff(cat("--", option.name))), option.name);
  }
  for (const Gap& gap : all_gaps()) CHECK_MESSAGE(mentions(manual, in_roff(gap.id)), gap.id);
}

TEST_CASE("the manual's pages are well formed") {
  const Strings pages{"sbx.1",        "sbx-agent.1", "sbx-hook.1",    "sbx-session.1",
                      "sbx-policy.5", "sbx-audit.5", "sbx-security.7"};
  Strings texts;
  for (const std::string& page : pages) texts.push_back(manual_page(page));
  const Fixture box;
  for (const std::string& text : texts) {
    const Result result = box.exec({"groff", "-t", "-man", "-Tutf8", "-ww", "-z"}, text);
    CHECK(result.ok());
    CHECK(result.err == "");
  }
}

TEST_CASE("the help and the completions have every option") {
  const Fixture box;
  for (const Command* command : all_commands()) {
    const std::vector<std::string_view> name = split(command->name, ' ');
    const Strings words(name.begin(), name.end());
    const std::string help = box.sbx(words + Strings{"--help"}).out;
    const std::string offered = box.sbx(Strings{"__complete"} + words + Strings{"--"}).out;
    for (const Option& option : options_of(*command)) {
      CHECK_MESSAGE(mentions(help, cat("--", option.name)), command->name, " --", option.name);
      CHECK_MESSAGE(mentions(offered, cat("--", option.name, '\t')), command->name, " --", option.name);
    }
  }
}

USE_CASE("the help lists each command once under a heading, the everyday ones first") {
  const std::string help = box.sbx({"--help"}).out;
  CHECK(help.find(":\n") == help.find(":\n  run "));
  CHECK(mentions(help, "\n\nEveryday:\n  run "));
  std::size_t position = 0;
  for (const Topic& topic : all_topics()) {
    position = help.find(cat("\n\n", topic.heading, ":\n"), position);
    REQUIRE_MESSAGE(position != std::string::npos, topic.heading);
    for (const Command* command : topic.commands) {
      position = help.find(cat("\n  ", command->name, ' '), position + 1);
      REQUIRE_MESSAGE(position != std::string::npos, command->name);
      CHECK_MESSAGE(std::ranges::count(all_commands(), command) == 1, command->name);
    }
  }
  const std::string group = box.sbx({"policy", "--help"}).out;
  CHECK(group.starts_with("usage: sbx policy COMMAND [OPTIONS]\n\n  policy init "));
  CHECK_FALSE(mentions(group, ":\n"));
}

// Gives the id of the run that made the box.
std::string make_things_to_complete(const Fixture& box) {
  box.write("only-file.toml", "");
  box.sbx({"run", "--box", "only-sketch", "--", "true"});
  return box.audit().at(0)["id"];
}

// What the shell puts on its line when Tab is pressed after TYPED.
void check_completion(Fixture& box, const Strings& shell, const std::string& set_up) {
  const std::string id = make_things_to_complete(box);
  box.launch.terminal = true;
  box.launch.environment["TERM"] = "dumb";
  Process session(shell, box.launch);
  session.send(set_up + "; echo set''up\n");
  session.await("setup");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"sbx doc", "tor"},
      {"sbx run --prof", "ile"},
      {"sbx run --profile superv", "ised"},
      {"sbx run --policy only-f", "ile.toml"},
      {"sbx box diff only-s", "ketch"},
      {"sbx why " + id.substr(0, 4), id.substr(4)},
      {"sbx run --profile=untr", "usted"},
      {"sbx run -e A=b --allow-host a:80 -- sha512s", "um"},
      {"sbx run -- sha256s", "um"}};
  for (const auto& [typed, rest] : cases) {
    session.send(typed + "\t");
    session.await(rest);
    session.send("\x15");
  }
  session.send("exit 7\n");
  CHECK(session.finish().code == 7);
}

USE_CASE("bash completes commands, options, values, files and programs") {
  check_completion(box, {"bash", "--norc", "-i"},
                   ". /usr/share/bash-completion/bash_completion; source <(sbx completions bash)");
}

USE_CASE("zsh completes commands, options, values, files and programs") {
  check_completion(box, {"zsh", "-f", "-i"},
                   "bindkey -e; autoload -U compinit; compinit -u; source <(sbx completions zsh)");
}

USE_CASE("fish completes commands, options, values, files and programs") {
  const std::string id = make_things_to_complete(box);
  const auto offered = [&box](const std::string& line) {
    return box.exec({"fish", "-c", "sbx completions fish | source; complete -C $argv[1]", line}).out;
  };
  CHECK(offered("sbx doc").starts_with("doctor\t"));
  CHECK(offered("sbx run --prof").starts_with("--profile\t"));
  CHECK(offered("sbx run --profile superv") == "supervised\n");
  CHECK(offered("sbx run --policy only-f").starts_with("only-file.toml"));
  CHECK(offered("sbx run --profile=untr") == "--profile=untrusted\n");
  CHECK(offered("sbx run --box only") == "only-sketch\n");
  CHECK(offered("sbx logs " + id.substr(0, 4)) == id + '\n');
  CHECK(offered("sbx run -- sha256s").starts_with("sha256sum"));
}

}  // namespace
}  // namespace sbx::test
