#include <random>

#include "tests/unit/policy/risk/judging.hpp"

namespace sbx::judging {
namespace {

std::string repeated(std::string_view text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

std::string_view marked(std::string_view script, const TextRange& range) {
  return script.substr(range.begin, range.end - range.begin);
}

}  // namespace

TEST_CASE("an allow pattern covers its command and no more") {
  Policy policy;
  policy.commands.allow = {{"make test"}, {"git"}};
  policy.commands.unlisted.value = Unlisted::deny;
  check_script_decisions(
      policy, Decision::allow,
      {"CI=1 make test > out.log 2>&1", "timeout 5 make test >> /tmp/log", "cd a && git log; echo $?",
       "{ make test; } > out.log", "a=log; git $a", "echo \"$(git log)\"", "sh -c 'git log'"});
  check_script_decisions(policy, Decision::deny,
                         {"./git log",
                          "PATH=. git log",
                          "export PATH=.; git log",
                          "PATH=.; git log",
                          "LD_PRELOAD=x git log",
                          "read PATH; git log",
                          "for PATH in .; do git log; done",
                          "f() { git log; }; PATH=. f",
                          ": ${PATH:=.}; git log",
                          "((PATH=1)); git log",
                          "git() { ls; }; git log",
                          "git log $(ls)",
                          "git log | sh",
                          "git log > ~/.bashrc",
                          "git log > ~/a",
                          "git log > $X",
                          "git log > /dev/tcp/example.test/1",
                          "echo a > Makefile",
                          "make $X",
                          "make test; make",
                          "sh -c \"git log $X\""});
}

TEST_CASE("a deny pattern is met anywhere in a script") {
  Policy policy;
  policy.commands.deny = {{"git push"}};
  check_script_decisions(
      policy, Decision::deny,
      {"ls && git push", "echo $(git -C a push)", "f() { git push; }", "a=push; git $a", "g\\it 'push'",
       "echo git push | sh", "git push\necho 'open", "git push; fi", "git {push,origin}"});
  check_script_decisions(policy, Decision::allow, {"echo git push", "git commit -m 'git push'"});
  CHECK(verdict_on_script("ls; git push", policy).ruling.key == "commands.deny");
}

TEST_CASE("a script that cannot be parsed is high, or worse") {
  const Verdict verdict = verdict_on_script("ls; echo 'open");
  CHECK(verdict.risk == Risk::high);
  CHECK(!verdict.parsed);
  CHECK(verdict_on_script("reboot\nif").risk == Risk::critical);
}

TEST_CASE("a script beyond the limits is denied, whatever the policy") {
  Policy policy;
  policy.commands.allow = {{"*"}};
  for (const std::string& script :
       {repeated("ls; ", 300'000), repeated("( ", 300) + "ls" + repeated(" )", 300),
        repeated("eval ", 300) + "ls", "a=x; " + repeated("a=$a$a; ", 80),
        std::string("a='eval $a'; eval $a")}) {
    const Verdict verdict = verdict_on_script(script, policy);
    CHECK_MESSAGE(verdict.decision == Decision::deny, script.substr(0, 20));
    CHECK(!verdict.parsed);
  }
}

TEST_CASE("a large script within the limits is judged") {
  for (const std::string& script :
       {repeated("a=1; [ $a ] && ls $a | wc\n", 10'000),
        repeated("for a in b c; do ", 90) + "ls" + repeated("; done", 90),
        repeated("echo $(", 60) + "ls" + repeated(")", 60), "echo " + repeated("{a,b}", 40)}) {
    CHECK_MESSAGE(verdict_on_script(script).risk == Risk::low, script.substr(0, 20));
  }
}

TEST_CASE("a verdict says where its findings are") {
  const std::string_view script = "cd a && sudo make install; ls > f; sh -c 'ls; git push -f'";
  const Verdict verdict = verdict_on_script(script);
  CHECK(verdict.programs == Strings{"cd", "sudo", "ls", "sh"});
  CHECK(marked(script, verdict.ruling.range) == "sudo make install");
  REQUIRE(verdict.findings.size() == 4);
  CHECK(verdict.findings[1].text == "git push -f");
  CHECK(marked(script, verdict.findings[1].range) == "sh -c 'ls; git push -f'");
  CHECK(marked(script, verdict.findings[3].range) == "> f");
  CHECK(verdict_on("sudo ls").ruling.range.end == 7);
}

TEST_CASE("a finding does not show the value of a variable") {
  CHECK(verdict_on_script("TOKEN=hunter2; sudo a $TOKEN").findings.at(0).text == "sudo a $TOKEN");
  CHECK(verdict_on_script("TOKEN=hunter2; echo sudo a $TOKEN | sh").findings.at(0).text == "sh");
}

TEST_CASE("adding a command never lowers the risk") {
  const std::vector<std::string_view> commands = split(
      "ls,make,cd /,cd build,cd $X,cd -,d=build,d=/,read d,unset d,rm -rf $d,rm -rf *,rm -rf usr,curl "
      "u,sh,sh a.sh,"
      "curl -o a.sh u,echo reboot,echo $d > f,git reset --hard,eval $d,. ./env,export PATH=.,exit,xargs rm "
      "-r,find ~,"
      "f() { rm -rf $1; },f ~,(cd /etc; rm hosts),for d in a /; do ls $d; done,trap 'rm -rf /usr' EXIT",
      ',');
  const std::vector<std::string_view> links = split("; ,\n, && , || , | ", ',');
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    std::string script(commands[random() % commands.size()]);
    Risk before = verdict_on_script(script).risk;
    for (int added = 0; added < 5; ++added) {
      script += cat(links[random() % links.size()], commands[random() % commands.size()]);
      const Risk after = verdict_on_script(script).risk;
      CHECK_MESSAGE(after >= before, script);
      before = after;
    }
  }
}

TEST_CASE("a script whose calls multiply is followed less closely, but to its end") {
  std::string script = "f0() { for a in b c d; do ls $a $1; done; }\n";
  for (int i = 1; i < 30; ++i) script += cat('f', i, "() { f", i - 1, " a; f", i - 1, " b; }\n");
  script += "f29\nrun() { \"$@\"; }\nrun git reset --hard";
  const Verdict verdict = judge_script(script, {}, test_caller(), test_place());
  CHECK(verdict.parsed);
  CHECK(verdict.ruling.rule == "git.discard");

  // No two of these calls are the same.
  script = replace_all(replace_all(script, " a;", " a$1;"), " b; }", " b$1; }");
  const Verdict partial = judge_script(script, {}, test_caller(), test_place());
  CHECK(partial.decision == Decision::ask);
  CHECK(std::ranges::count(partial.findings, "shell.unfollowed-call", &Finding::rule) > 0);
}

TEST_CASE("text that is partly unknown, or marked for less, is not called unparsable") {
  check_scripts(Risk::medium,
                {"a=\"'\"$(sed s/a/b/ f); eval \"cat $a\"", "LESSOPEN='||-gzip -cd %s' less a"});
  check_scripts(Risk::high, {"LESSOPEN='|git reset --hard' less a", "eval \"cat '\""});
}

}  // namespace sbx::judging
