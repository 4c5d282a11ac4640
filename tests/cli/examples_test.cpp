// The commands that the README, the tutorial, the languages' recipes and sbx(1) show, taken from those pages.
#include <regex>

#include "core/sys/files.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/fixture.hpp"
#include "tests/support/paths.hpp"

namespace sbx::test {
namespace {

std::string page_text(std::string_view name) { return read_file(cat(source_dir(), '/', name)).value(); }

// From the line that is HEADING up to the next that starts with NEXT.
std::string page_section(const std::string& text, std::string_view heading, std::string_view next) {
  const std::size_t start = text.find(cat('\n', heading, '\n'));
  REQUIRE(start != std::string::npos);
  return text.substr(start, text.find(cat('\n', next), start + 1) - start);
}

Strings sbx_lines(const std::string& text) {
  Strings lines;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("sbx ")) lines.emplace_back(line);
  }
  return lines;
}

std::string unused_port(const Fixture& box) {
  const std::string program = "import socket; print(socket.create_server(('127.0.0.1', 0)).getsockname()[1])";
  return std::string(trim(box.exec({"python3", "-c", program}).out));
}

// A command after "$ " in a console block, with the output below it; or else a block to "save as `NAME`:".
struct PageStep {
  std::string command, file, text;
};

std::vector<PageStep> steps_of_page(const std::string& page) {
  const std::regex saving(".* as `([^`]+)`:");
  std::vector<PageStep> steps;
  std::string file;
  enum class Within { prose, console, saved_block, other_block } place = Within::prose;
  for (const std::string_view view : split(page, '\n')) {
    const std::string line(view);
    std::smatch match;
    if (place != Within::prose && line == "```") {
      place = Within::prose;
    } else if (line == "```console") {
      place = Within::console;
    } else if (line.starts_with("```")) {
      place = file.empty() ? Within::other_block : Within::saved_block;
      if (!file.empty()) steps.push_back({"", file, ""});
    } else if (place == Within::console && line.starts_with("$ ")) {
      steps.push_back({line.substr(2), "", ""});
    } else if (place == Within::console || place == Within::saved_block) {
      steps.back().text += line + '\n';
    } else if (!line.empty()) {
      file = std::regex_match(line, match, saving) ? match.str(1) : "";
    }
  }
  return steps;
}

// Without what differs from one time or machine to the next.
std::string steady_output(std::string text) {
  static const std::vector<std::pair<std::regex, std::string>> changes{
      {std::regex("sbx: [^\n]*backend native has gaps here[^\n]*\n"), ""},
      {std::regex(R"(\b[0-9a-f]{8,}\b)"), "ID"},
      {std::regex(R"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)"), "TIME"},
      {std::regex(R"(\b(\d[\d.]*(ms|m|s))+\b)"), "DURATION"},
      {std::regex(R"(records 1 to \d+)"), "records 1 to N"},
      {std::regex(" +"), " "},
      {std::regex(" \n"), "\n"}};
  for (const auto& [pattern, replacement] : changes) text = std::regex_replace(text, pattern, replacement);
  return text;
}

// A line "..." in SHOWN stands for any lines.
void check_as_shown(const std::string& output, const std::string& shown) {
  const std::size_t cut = shown.find("\n...\n");
  if (cut == std::string::npos) {
    CHECK(output == shown);
  } else {
    CHECK(output.starts_with(shown.substr(0, cut + 1)));
    CHECK(output.ends_with(shown.substr(cut + 4)));
  }
}

// Does what a reader of PAGE does, and gives the number of steps.
std::size_t follow_page(Fixture& box, const std::string& page) {
  const std::string local_page =
      replace_all(replace_all(page, "8000", unused_port(box)), "/home/me", box.home);
  const std::vector<PageStep> steps = steps_of_page(local_page);
  for (const PageStep& step : steps) {
    CAPTURE(step.command);
    if (!step.file.empty()) {
      box.write(cat(box.launch.directory, '/', step.file), step.text);
    } else if (step.command.starts_with("cd ")) {
      box.enter(trim(box.outside(step.command + "; pwd").out));
    } else {
      const Result result = box.outside("exec 2>&1; " + step.command);
      check_as_shown(steady_output(result.out), steady_output(step.text));
      if (step.text.empty()) CHECK(result.ok());
    }
  }
  return steps.size();
}

TEST_CASE("the tutorial's commands print what it shows") {
  const std::string page = page_text("docs/tutorial.md");
  for (const User user : available_users()) {
    CAPTURE(user.uid);
    Fixture box(user);
    box.enter(box.home);
    CHECK(follow_page(box, page) > 30);
    CHECK(mentions(box.read("../home/hello/report.html"), "hello, agent"));
  }
}

TEST_CASE("the README's first commands print what it shows") {
  const std::string page = page_text("README.md");
  Fixture box;
  box.write("Makefile", "hello: hello.c\n\tcc -o hello hello.c\n");
  box.write("hello.c", "int main(void) {}\n");
  box.plant("../home/diary.txt");
  box.repository();
  CHECK(follow_page(box, page) == 5);
  CHECK(box.has("hello.c"));
}

TEST_CASE("each language's recipes could start, and allow their sets only for reading") {
  const Strings lines = sbx_lines(page_section(page_text("docs/recipes.md"), "## Languages", "## "));
  const Fixture box;
  box.repository();
  box.write("../home/libs/include/lib.h", "");
  const std::regex published("--publish (\\d+)"), writable_set("@\\w+ ");
  const std::string port = unused_port(box);
  for (const std::string& line : lines) {
    CAPTURE(line);
    REQUIRE(line.starts_with("sbx run "));
    CHECK_FALSE(std::regex_search(line, writable_set));
    const std::string rest = std::regex_replace(line.substr(8), published, cat("--publish ", port, ":$1"));
    const Result result = box.outside("sbx run --dry-run " + rest);
    CHECK(result.ok());
    CHECK(mentions(steady_output(result.out), "\ndecision allow\n"));
  }
  CHECK(lines.size() > 25);
}

TEST_CASE("the manual's examples work") {
  std::string section = page_section(page_text("man/sbx.1"), ".SH EXAMPLES", ".SH ");
  for (const auto& [roff, plain] : {std::pair{"\\-", "-"}, {"\\(aq", "'"}, {"\\(ti", "~"}, {"\\e\n", ""}})
    section = replace_all(section, roff, plain);
  Fixture box;
  box.repository();
  box.write("Makefile", "all test check serve:\n\t@echo made\n");
  box.write("../home/data/input", "");
  for (const char* name : {"job.sh", "ci.sh", "codemod.sh", "../home/bin/npm", "../home/bin/gh"})
    box.program(name, "true");
  box.launch.environment["PATH"] = box.home + "/bin:" + box.launch.environment["PATH"];
  box.launch.environment["GH_TOKEN"] = canary;
  box.launch.environment["SHELL"] = "/bin/sh";
  int tried = 0;
  for (std::string example : sbx_lines(section)) {
    // Other suites have the engines, the servers and the agents that these need.
    if (mentions(example, "--image") || mentions(example, "--ssh") || mentions(example, "--socket") ||
        example.starts_with("sbx agent ") || example.starts_with("sbx hook "))
      continue;
    if (mentions(example, "--login")) example = replace_all(example, "sbx run", "sbx run --dry-run");
    if (mentions(example, "3000")) example = replace_all(example, "3000", unused_port(box));
    CAPTURE(example);
    CHECK(box.outside(example).code == (example.starts_with("sbx check") ? 3 : 0));
    ++tried;
  }
  CHECK(tried > 25);
}

}  // namespace
}  // namespace sbx::test
