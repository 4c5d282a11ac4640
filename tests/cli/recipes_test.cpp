#include "core/sys/files.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/fixture.hpp"
#include "tests/support/paths.hpp"

namespace sbx::test {
namespace {

// What follows START on each line of DOCUMENT that has it after its indentation.
Strings lines_after(const std::string& document, std::string_view start) {
  const std::string text = read_file(cat(source_dir(), '/', document)).value();
  Strings found;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).starts_with(start)) found.emplace_back(trim(line).substr(start.size()));
  }
  return found;
}

USE_CASE("the recipe for GitHub Actions runs a step, which cannot steer later ones") {
  const std::string script =
      box.write("../other/step",
                "echo answer=42 >>\"$GITHUB_OUTPUT\"; test ! -r ../other/second\n"
                "! echo A=1 >>../other/commands/ENV && ! echo /x >>../other/commands/PATH");
  box.write("../other/second", "");
  box.launch.environment["RUNNER_TEMP"] = box.other;
  for (const std::string name : {"OUTPUT", "ENV", "PATH", "STEP_SUMMARY"})
    box.launch.environment["GITHUB_" + name] = box.write("../other/commands/" + name, "");
  const std::string step = replace_all(lines_after("docs/recipes.md", "shell: ").at(0), "{0}", script);
  box.outside(step);
  CHECK(box.read("../other/commands/OUTPUT") == "answer=42\n");
  CHECK(box.read("../other/commands/ENV") + box.read("../other/commands/PATH") == "");
  CHECK_FALSE(box.outside(replace_all(step, "--profile ci", "")).ok());

  box.write(box.user_policy, cat("filesystem.write = ['", box.other, "/commands/EN*']"));
  box.outside(step);
  CHECK(box.read("../other/commands/ENV") == "A=1\n");

  CHECK(box.outside("sbx audit" + lines_after("docs/recipes.md", "run: sbx audit").at(0)).ok());
  const std::string summary = box.read("../other/commands/STEP_SUMMARY");
  CHECK(std::ranges::count_if(split(summary, '\n'),
                              [](std::string_view line) { return line.starts_with('|'); }) == 5);
  CHECK(mentions(summary, "- Attention"));
}

USE_CASE("a step on GitHub has a $RUNNER_TEMP that lasts, its event, and setup-node's registry") {
  Environment& variables = box.launch.environment;
  variables["RUNNER_TEMP"] = box.other;
  variables["GITHUB_EVENT_PATH"] = box.write("../other/_github_workflow/event.json", "event\n");
  variables["NPM_CONFIG_USERCONFIG"] =
      box.write("../other/.npmrc",
                "//localhost:8123/:_authToken=${NODE_AUTH_TOKEN}\nregistry=http://localhost:8123/\n");
  variables["NODE_AUTH_TOKEN"] = canary;
  const auto step = [&box](const std::string& script, const Strings& options = {}) {
    return box.sbx(Strings{"run", "--profile", "ci"} + options + Strings{"-c", script});
  };
  CHECK(step("cp $GITHUB_EVENT_PATH $RUNNER_TEMP/kept").ok());
  CHECK(step("cat $RUNNER_TEMP/kept").out == "event\n");
  CHECK(box.read("../other/sbx/kept") == "event\n");
  CHECK_FALSE(step("echo >>$GITHUB_EVENT_PATH").ok());
  CHECK(step("echo $RUNNER_TEMP", {"-e", "RUNNER_TEMP"}).out == box.other + '\n');

  CHECK(step("npm config get registry").out == "http://localhost:8123/\n");
  const auto npmrc = [&step](const Strings& options) {
    return step("cat ~/.npmrc", options + Strings{"--approve"}).out;
  };
  CHECK(npmrc({}) == "registry=http://localhost:8123/\n");
  CHECK(npmrc({"--secret", "NODE_AUTH_TOKEN@localhost:8123"}).ends_with("/:_authToken=${NODE_AUTH_TOKEN}\n"));
  const std::string with_login = npmrc({"--login", "localhost:8123"});
  CHECK(mentions(with_login, "//localhost:8123/:_authToken="));
  CHECK_FALSE(mentions(with_login, canary));
}

USE_CASE("the recipe for GitLab passes the job's description on, but not its token") {
  box.write("Makefile", "test:\n\t@echo $$CI_COMMIT_SHA$$CI_JOB_TOKEN\n");
  box.program("../home/bin/npm", "make -s test");
  box.launch.environment["PATH"] = box.home + "/bin:" + box.launch.environment["PATH"];
  box.launch.environment["CI_COMMIT_SHA"] = "abc";
  box.launch.environment["CI_JOB_TOKEN"] = canary;
  const Strings lines = lines_after("docs/recipes.md", "- sbx ");
  CHECK(box.outside("sbx " + join(lines, "\nsbx ")).out == "abc\nabc\n");
  CHECK(box.sbx({"audit", "verify", "sbx-audit.jsonl"}).ok());
}

USE_CASE("in Markdown a command stays text") {
  box.sbx({"run", "--", "echo", "a|b ``<b>[x](y)\n# z"});
  const Result result = box.sbx({"audit", "--format", "markdown"});
  const std::vector<std::string_view> lines = split(trim(result.out), '\n');
  REQUIRE(lines.size() == 3);
  CHECK(lines[1] == "| --- | --- | --- | --- | --- | --- | --- |");
  CHECK(lines[2].ends_with(R"(| exit 0 | ``` echo $'a\|b ``<b>[x](y)\n# z' ``` |)"));
  box.sbx({"run", "--", "echo", std::string(3000, 'x')});
  CHECK(box.sbx({"audit", "--format", "markdown"}).out.size() < 1000);
  CHECK(box.sbx({"audit", "--format", "html"}).code == 2);
  CHECK(box.sbx({"audit", "--format", "markdown", "--json"}).code == 2);
  CHECK(box.sbx({"audit", "--format", "json"}).out == box.sbx({"audit", "--json"}).out);
}

USE_CASE("in Markdown a run that did not start has its reason") {
  box.write(box.user_policy, "[commands]\ndeny = ['mkdir']");
  box.sbx({"run", "--", "mkdir", "made"});
  box.sbx({"run", "--", "no-such-program"});
  const std::string table = box.sbx({"audit", "--format", "markdown"}).out;
  CHECK(mentions(table, "| refused `(medium risk, commands.deny): matches the deny pattern"));
  CHECK(mentions(table, "| failed `no-such-program: command not found"));
}

}  // namespace
}  // namespace sbx::test
