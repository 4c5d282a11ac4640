#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

// One message that names CAUSE, exit 125, and nothing ran.
void check_cannot_start(const Fixture& box, const Strings& flags, std::string_view cause) {
  const Result result = box.sbx(Strings{"run"} + flags + Strings{"--", "touch", box.path("ran")});
  CHECK(result.code == 125);
  CHECK(result.says_once(cause));
  CHECK(split(trim(result.err), '\n').size() == 1);
  CHECK(result.out.empty());
  CHECK_FALSE(box.has("ran"));
}

USE_CASE("a run that goes well prints nothing of sbx's own") {
  const Result result = box.sbx({"run", "--", "echo", "hello"});
  CHECK(result.ok());
  CHECK(result.out == "hello\n");
  CHECK(result.err.empty());
}

USE_CASE("-c runs a script with bash and -- runs no shell") {
  CHECK(box.sbx({"run", "-c", "[[ -n $BASH_VERSION ]] && echo a{1,2}"}).out == "a1 a2\n");
  CHECK(box.sbx({"run", "--", "echo", "a{1,2}", "$HOME;", "--timeout"}).out == "a{1,2} $HOME; --timeout\n");
}

USE_CASE("124 is a timeout") {
  const Result result = box.sbx({"run", "--timeout", "100ms", "--", "sleep", "60"});
  CHECK(result.code == 124);
  CHECK(result.says_once("time"));
  CHECK(box.audit().at(0)["outcome"] == "timed_out");
}

USE_CASE("126 is a program that cannot be executed and 127 one that is not found") {
  box.write("plain", "text");
  box.write("orphan", "#!/no/such/interpreter\n", 0755);
  box.write("folder/file", "text");
  for (const auto& [program, code] : {std::pair{"./plain", 126},
                                      {"./folder", 126},
                                      {"no-such-program", 127},
                                      {"./absent", 127},
                                      {"./orphan", 127}}) {
    const Result result = box.sbx({"run", "--", program});
    CHECK(result.code == code);
    CHECK(result.says_once(replace_all(program, "./", "")));
    CHECK(box.audit().at(0)["outcome"] == "failed");
  }
}

USE_CASE("bad flags get one message and 125") {
  check_cannot_start(box, {"--timeuot", "1s"}, "--timeout");
  check_cannot_start(box, {"--timeout", "soon"}, "soon");
  check_cannot_start(box, {"--timeout", "-1s"}, "-1s");
  check_cannot_start(box, {"--timeout"}, "--timeout");
  check_cannot_start(box, {"--backend", "nativ"}, "native");
  check_cannot_start(box, {"--backend", "none", "--require"}, "require");
  check_cannot_start(box, {"--profile", "reckless"}, "reckless");
  check_cannot_start(box, {"--net", "sometimes"}, "sometimes");
  check_cannot_start(box, {"--tag", "no-value"}, "--tag");
  check_cannot_start(box, {"--env", "=value"}, "env");
  check_cannot_start(box, {"-c", "true"}, "-c");
  for (const Strings& words : std::vector<Strings>{{"run"}, {"run", "--"}}) {
    const Result result = box.sbx(words);
    CHECK(result.code == 125);
    CHECK(result.messages().size() == 1);
  }
}

USE_CASE("bad paths get one message and 125") {
  box.write("file", "text");
  for (const char* flag : {"--workspace", "-C", "--policy", "--read", "--write"}) {
    check_cannot_start(box, {flag, "absent"}, "absent");
  }
  check_cannot_start(box, {"--workspace", "file"}, "file");
  check_cannot_start(box, {"-C", "file"}, "file");
  check_cannot_start(box, {"--report", "absent/report.json"}, "absent/report.json");
}

USE_CASE("a bad policy gets one message that names its file and 125") {
  for (const char* text : {"[sandbox", "[sandbx]\n", "[sandbox]\nrequire = 'yes'", "[risk]\nhigh = 'maybe'",
                           "[limits]\ntimeout = 'soon'", "version = 99", "# \xff"}) {
    for (const std::string& file : {box.user_policy, box.path(".sbx.toml")}) {
      box.write(file, text);
      check_cannot_start(box, {}, file.substr(file.rfind('/') + 1));
      ::unlink(file.c_str());
    }
  }
}

USE_CASE("a policy that cannot be read is not passed over") {
  box.write(box.user_policy, "version = 1\n", 0);
  check_cannot_start(box, {}, "policy.toml");
}

USE_CASE("without a log nothing runs") {
  box.set_up("mkdir -m 500 ../locked");
  box.write("../damaged/audit.db", std::string(4096, 'x'), 0600);
  box.write("../file", "text");
  for (const char* name : {"../locked/state", "../damaged", "../file"}) {
    box.launch.environment["SBX_STATE_DIR"] = box.path(name);
    check_cannot_start(box, {}, box.path(name));
  }
}

USE_CASE("without audit.strict a broken log is only a warning") {
  box.write(box.state + "/audit.db", std::string(4096, 'x'), 0600);
  box.write(box.user_policy, "[audit]\nstrict = false");
  const Result result = box.sbx({"run", "--", "touch", "ran"});
  CHECK(result.ok());
  CHECK(result.says_once("audit"));
  CHECK(box.has("ran"));
}

USE_CASE("a message never carries control characters from its input") {
  const Result result = box.sbx({"run", "--", "no\x1b[2Jsuch\nprogram"});
  CHECK(result.code == 127);
  CHECK_FALSE(mentions(result.err, "\x1b"));
  CHECK(split(trim(result.err), '\n').size() == 1);
}

USE_CASE("--dry-run prints the plan and runs nothing") {
  box.repository();
  const Result result = box.sbx({"run", "--dry-run", "--read", box.other, "--", "touch", "ran"});
  CHECK(result.ok());
  for (const std::string& part : Strings{"touch", "native", box.workspace, box.other, ".git/hooks"}) {
    CHECK_MESSAGE(mentions(result.out, part), part);
  }
  CHECK_FALSE(box.has("ran"));
  check_cannot_start(box, {"--dry-run", "--backend", "none", "--require"}, "require");
}

USE_CASE("--report writes the record that the log holds") {
  box.write("report.json", std::string(5000, 'x'));
  CHECK(box.sbx({"run", "--report", "report.json", "--", "false"}).code == 1);
  const Record report(box.read("report.json"));
  const Record logged = box.audit().at(0);
  for (const char* field : {"id", "started", "argv", "backend", "outcome", "exit_code", "policy_sha256"}) {
    CHECK(report[field] == logged[field]);
  }
  CHECK(box.sbx({"run", "--report", "report.json", "--", "no-such-program"}).code == 127);
  CHECK(Record(box.read("report.json"))["outcome"] == "failed");
}

USE_CASE("the command cannot redirect --report") {
  const std::string victim = box.write("../other/report.json", "untouched");
  for (const char* script :
       {"ln -sf ../../other/report.json out/report.json", "mv out old; ln -s ../other out"}) {
    box.set_up("rm -rf out; mkdir out");
    box.sbx({"run", "--report", "out/report.json", "--", "sh", "-c", script});
    CHECK(box.audit().at(0)["outcome"] == "exited");
    CHECK(box.read(victim) == "untouched");
  }
}

USE_CASE("a link that an earlier run left does not redirect --report") {
  const std::string victim = box.write("../other/notes", "untouched");
  CHECK(box.sbx({"run", "--", "ln", "-s", victim, "report.json"}).ok());
  box.sbx({"run", "--report", "report.json", "--", "true"});
  CHECK(box.read(victim) == "untouched");
}

USE_CASE("what the command writes into the report does not stay there") {
  box.sbx({"run", "--report", "report.json", "--", "sh", "-c", "seq 9000 >report.json; exit 3"});
  CHECK(Record(box.read("report.json"))["exit_code"] == "3");
}

}  // namespace
}  // namespace sbx::test
