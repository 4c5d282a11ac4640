#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

// Harmless commands, and rules against them.
constexpr std::string_view rules_to_check = R"([commands]
ask = ["touch"]
deny = ["echo forbidden"]
[[risk.rule]]
match = "true --grave"
level = "high"
reason = "is grave"
)";

USE_CASE("check exits 0, 3 or 4 as a run would decide, and runs and records nothing") {
  box.write(box.user_policy, rules_to_check);
  CHECK(box.sbx({"check", "--", "mkdir", "made"}).code == 0);
  CHECK(box.sbx({"check", "--", "touch", "made"}).code == 3);
  CHECK(box.sbx({"check", "-c", "mkdir made; echo forbidden"}).code == 4);
  CHECK(box.sbx({"check", "--profile", "readonly", "--", "mkdir", "made"}).code == 4);
  CHECK(!box.has("made"));
  CHECK(!box.has(box.state));
  for (const char* script : {"echo fine", "touch made", "true && echo forbidden", "true --grave"}) {
    const Record verdict(box.sbx({"check", "--json", "-c", script}).out);
    box.sbx({"run", "-c", script});
    const Record run = box.audit().at(0);
    CHECK(verdict["decision"] == run["decision"]);
    CHECK(verdict["risk"] == run["risk"]);
  }
}

USE_CASE("check exits 2 for wrong usage and 1 for an invalid policy") {
  for (const Strings& wrong :
       {Strings{}, {"--batch", "-c", "ls"}, {"-c", "ls", "--", "ls"}, {"--approve", "ls"}})
    CHECK(box.sbx(Strings{"check"} + wrong).code == 2);
  for (const char* policy :
       {"[limits]\ntimeot = 1", "[audit]\nredact = '('", "[sandbox]\naccept_gaps = 'x'"}) {
    box.write(box.user_policy, policy);
    for (const Strings& way : {Strings{"ls"}, {"--batch"}}) {
      const Result result = box.sbx(Strings{"check"} + way);
      CHECK(result.code == 1);
      CHECK(result.out == "");
      CHECK(result.says_once("policy.toml:2"));
    }
  }
}

USE_CASE("check marks the offending part, and names the rule and the line that decided") {
  box.write(box.user_policy, rules_to_check);
  const std::string denied = box.sbx({"check", "-c", "ls && echo forbidden; pwd"}).out;
  CHECK(denied.starts_with("deny: low risk\n"));
  CHECK(mentions(denied, "  | ls && echo forbidden; pwd\n  |       ^^^^^^^^^^^^^^\n"));
  CHECK(mentions(denied, cat("decided by commands.deny (", box.user_policy, ":3)")));
  const std::string grave = box.sbx({"check", "--", "true", "--grave"}).out;
  CHECK(mentions(grave, "  | true --grave\n  | ^^^^^^^^^^^^\n"));
  CHECK(mentions(grave, "risk.rule: is grave"));
  CHECK(mentions(grave, "decided by risk.high (default)"));
  CHECK(!mentions(box.sbx({"check", "ls"}).out, "^"));
}

USE_CASE("check's marks stay in place after wide and control characters, and in a long script") {
  box.write(box.user_policy, rules_to_check);
  const std::string odd = box.sbx({"check", "-c", "pwd\necho '日本\x1b'; touch a\n"}).out;
  CHECK(mentions(odd, "  1 | pwd\n  2 | echo '日本\\x1b'; touch a\n    |                  ^^^^^^^\n"));
  CHECK(!mentions(odd, "\x1b"));
  const std::string filler = join(Strings(500, "pwd\n"), "");
  const std::string lengthy = box.sbx({"check", "-c", cat(filler, "touch a\n", filler)}).out;
  CHECK(mentions(lengthy, "  ...\n   501 | touch a\n       | ^^^^^^^\n  ...\n"));
  CHECK(split(lengthy, '\n').size() < 60);
}

USE_CASE("check prints no secret, and still marks the right part") {
  box.write(box.user_policy, rules_to_check);
  box.launch.environment["API_TOKEN"] = canary;
  const std::string script = cat("echo ", canary, "; touch ", canary);
  const std::string text = box.sbx({"check", "-c", script}).out;
  CHECK(mentions(text, "  | echo [REDACTED]; touch [REDACTED]\n  |                  ^^^^^^^^^^^^^^^^\n"));
  for (const std::string& output :
       {text, box.sbx({"check", "--json", "-c", script}).out, box.sbx({"check", "--", "touch", canary}).out})
    CHECK(!mentions(output, canary));
}

USE_CASE("check prints no secret as a program's name, or in a syntax error") {
  box.launch.environment["API_TOKEN"] = canary;
  for (const std::string& script : {cat(canary, " x"), cat("if a; then b; fi ", canary)}) {
    CHECK(!mentions(box.sbx({"check", "-c", script}).out, canary));
    CHECK(!mentions(box.sbx({"check", "--json", "-c", script}).out, canary));
  }
}

USE_CASE("check --json gives the verdict, its findings and the ruling") {
  box.write(box.user_policy, rules_to_check);
  const Result result = box.sbx({"check", "--json", "-c", "cd src && true --grave"});
  CHECK(result.code == 3);
  CHECK(result.out.starts_with(R"({"risk":"high","decision":"ask","parsed":true,"programs":["cd","true"],)"
                               R"("findings":[{"rule":"risk.rule","level":"high","reason":"is grave",)"
                               R"("text":"true --grave"})"));
  CHECK(Record(result.out)["ruling/key"] == "risk.high");
  CHECK(Record(box.sbx({"check", "--json", "-c", "echo 'open"}).out)["parsed"] == "false");
}

USE_CASE("check --batch answers every line in order, and denies the bad ones") {
  box.write(box.user_policy, rules_to_check);
  const Strings bad{"",
                    "ls",
                    "[]",
                    R"("ls")",
                    "{}",
                    R"({"command": 1})",
                    R"({"command": ["ls"]})",
                    R"({"a": {"command": "ls"}})",
                    R"({"command": "ls", "command": "pwd"})",
                    R"({"command": "ls"} {"command": "pwd"})",
                    "{\"command\": \"\xff\"}",
                    cat(R"({"command": "ls"})", '\0'),
                    std::string(100'000, '[')};
  const std::string input = cat("\xEF\xBB\xBF{\"command\": \"touch a\"}\r\n", join(bad, "\n"),
                                "\n{\"id\": [{}], \"command\": \"ls\"}");
  const Result result = box.exec({"sbx", "check", "--batch"}, input);
  CHECK(result.ok());
  const std::vector<Record> answers = Record::lines(result.out);
  REQUIRE(answers.size() == bad.size() + 2);
  CHECK(answers.front()["decision"] == "ask");
  for (std::size_t i = 1; i <= bad.size(); ++i) {
    CHECK(answers[i]["decision"] == "deny");
    CHECK(answers[i]["error"].starts_with(cat("line ", i + 1, ": ")));
  }
  CHECK(answers.back()["decision"] == "allow");
  CHECK(!answers.back().has("error"));
}

USE_CASE("check --batch answers before the next line comes") {
  Process batch({"sbx", "check", "--batch"}, box.launch);
  batch.send("{\"command\": \"ls\"}\n{\"comm");
  batch.await(R"("programs":["ls"])");
  batch.send("and\": \"pwd\"}\n");
  batch.await(R"("programs":["pwd"])");
  CHECK(batch.finish().ok());
}

USE_CASE("check --batch gets past a line that is larger than its memory") {
  const Result result = box.outside(
      R"({ head -c 300000000 /dev/zero; echo; echo '{"command": "ls"}'; } | (ulimit -d 100000; sbx check --batch))");
  const std::vector<Record> answers = Record::lines(result.out);
  REQUIRE(answers.size() == 2);
  CHECK(mentions(answers[0]["error"], "longer than 8 MB"));
  CHECK(answers[1]["decision"] == "allow");
}

}  // namespace
}  // namespace sbx::test
