#include <fcntl.h>
#include <sys/wait.h>

#include <cstdlib>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "core/sys/files.hpp"
#include "tests/unit/core/audit/scratch_log.hpp"

namespace sbx::test {
namespace {

struct AuditCommands : ScratchLog {
  std::string workspace;
  RunFacts build = facts_for({"/usr/bin/make", "a b"}, Time(Duration(1'769'851'800'123)));
  RunFacts odd = facts_for({"echo", "\x1b[2J\n\xff"});

  AuditCommands() {
    scratch.write("app/Makefile", "");
    workspace = real_path(scratch / "app").value_or("");
    build.id = "0123456789abcdef";
    build.name = "build";
    build.place = {workspace, workspace};
    build.tags = {{"ci", "yes"}};
    odd.risk = Risk::high;
    odd.name = odd.rule = odd.backend = odd.place.directory = "\x1b]0;title\a";
  }

  void record_both() const {
    RunRecorder run = recorder();
    run.started_within(build, 0);
    run.queue_file(build, "created", "/src/\x1b[1m");
    run.ended(build, exit_with(0));
    recorder().not_started(odd, {Refused{"no\x1b[0m"}});
  }

  // What the command prints in the workspace, or its failure.
  std::string output(const Command& command, const Strings& words) const {
    const std::string file = scratch.write("output", "");
    const pid_t child = ::fork();
    if (child == 0) {
      ::dup2(::open(file.c_str(), O_WRONLY), STDOUT_FILENO);
      ::clearenv();
      ::setenv("HOME", (scratch / "home").c_str(), 1);
      ::setenv("SBX_STATE_DIR", directory.c_str(), 1);
      ::setenv("TZ", "UTC", 1);
      ::setenv("NO_COLOR", "1", 1);
      try {
        ::_exit(::chdir(workspace.c_str()) == 0 ? command.prepare(parse_arguments(command, words))() : 1);
      } catch (const std::exception& failure) {
        ::_exit(write_all(STDOUT_FILENO, message_of(failure)) ? 0 : 1);
      }
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    CHECK(status == 0);
    return read_file(file).value_or("");
  }

  std::string list(const Strings& words) const { return output(audit_list_command, words); }
  std::string show(const Strings& words) const { return output(audit_show_command, words); }
};

}  // namespace

TEST_CASE_FIXTURE(AuditCommands, "audit list prints nothing for a missing log, and makes none") {
  CHECK(list({}).empty());
  CHECK(list({"--json"}).empty());
  CHECK(mentions(show({"last"}), "no run is on record"));
  CHECK(!exists(scratch / "state"));
}

TEST_CASE_FIXTURE(AuditCommands, "audit list prints a table, or a record a line") {
  record_both();
  CHECK(list({"--program", "make"}) ==
        "RUN         STARTED               TOOK  RISK    BACKEND  OUTCOME  COMMAND\n"
        "0123456789  2026-01-31 09:30:00  812ms  medium  native   exit 0   /usr/bin/make 'a b'\n");
  const std::string line = recorder().report(build, exit_with(0)) + '\n';
  for (const Strings& filter :
       std::vector<Strings>{{"--workspace", "."},
                            {"--tag", "ci=yes"},
                            {"--risk", "low,medium"},
                            {"--outcome", "exited"},
                            {"--backend", "native"},
                            {"--grep", "a b"},
                            {"--program", "/bin/make"},
                            {"--since", "2026-01-31", "--until", "2026-01-31 09:31"}}) {
    Strings words = filter;
    words.emplace_back("--json");
    CHECK_MESSAGE(list(words) == line, filter[0]);
  }
  CHECK(Json::parse(list({"--failed", "--json"}))["id"] == odd.id);
}

TEST_CASE_FIXTURE(AuditCommands, "audit list gives 20 runs unless told otherwise") {
  record_others(25);
  CHECK(std::ranges::count(list({"--json"}), '\n') == 20);
  CHECK(std::ranges::count(list({"--json", "--limit", "3"}), '\n') == 3);
  CHECK(std::ranges::count(list({"--json", "--limit", "0"}), '\n') == 25);
}

TEST_CASE("audit list takes a bad filter as wrong usage") {
  for (const Strings& words : std::vector<Strings>{{"--since", "soon"},
                                                   {"--until", ""},
                                                   {"--risk", "severe"},
                                                   {"--risk", ""},
                                                   {"--outcome", "ok"},
                                                   {"--limit", "-1"},
                                                   {"--limit", "2x"}}) {
    const std::string message =
        failure_of([&] { audit_list_command.prepare(parse_arguments(audit_list_command, words)); });
    CHECK(message.starts_with(words[0] + " cannot be"));
  }
}

TEST_CASE_FIXTURE(AuditCommands, "audit show finds a run and prints its events") {
  record_both();
  for (const char* reference : {"0123456789abcdef", "01234567", "build", "last"}) {
    const Json run = Json::parse(show({reference, "--json"}));
    CHECK(run["id"] == build.id);
    CHECK(run["events"].size() == 3);
  }
  const std::string text = show({"last"});
  for (const char* part :
       {"command    /usr/bin/make 'a b'\n", "took       812ms (640ms of CPU, 50M of memory)\n",
        "tags       ci=yes\n", R"(file       action=created path=$'/src/\x1b[1m')", "run.end    exit 0\n"}) {
    CHECK_MESSAGE(mentions(text, part), text);
  }
}

TEST_CASE_FIXTURE(AuditCommands, "recorded text sends no controls to the terminal") {
  record_both();
  for (const std::string& text : {list({}), list({"--json"}), show({odd.id}), show({odd.id, "--json"})}) {
    CHECK(mentions(text, "[2J"));
    CHECK(text.find_first_of("\x1b\a\xff") == std::string::npos);
  }
}

}  // namespace sbx::test
