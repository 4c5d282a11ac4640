#include "tests/unit/policy/config/setup.hpp"

namespace sbx::test {

TEST_CASE_FIXTURE(PolicySetup, "a pattern that cannot match as meant is an error") {
  for (const char* pattern : {"curl |", "a || b", "a | B=1 c", "git push; touch x", "a && b", "FOO=1 touch",
                              "git commit -m \"a", "echo > f", "rm $(ls)"}) {
    user_file(cat("\ncommands.deny = '", pattern, '\''));
    CHECK_MENTIONS(failure(), "policy.toml:2: a pattern of commands.deny");
    user_file(cat("[[risk.rule]]\nlevel = 'high'\nmatch = '", pattern, '\''));
    CHECK_MENTIONS(failure(), "policy.toml:3: a pattern of risk.rule.match");
  }
  user_file(R"(commands.deny = ['sh -c "a | b"', 'env A=1 make', 'find -exec rm {} \;', 'make A=1'])");
  CHECK(failure().empty());
}

TEST_CASE_FIXTURE(PolicySetup, "an agent's rule is read as the agent reads it") {
  user_file("commands.deny = ['Bash(npm:*)', 'Bash(git push)', 'Bash(git *)', 'Bash(*)', 'curl | sh']");
  CHECK(texts(load().commands.deny) == Strings{"npm:*", "git push $", "git *", "*", "curl | sh"});
  CHECK(load().notices.empty());
  user_file("commands.allow = ['Bash(git log | head)', 'Bash(git log:* | head)']");
  CHECK(texts(load().commands.allow) == Strings{"git log $ | head $", "git log:* | head $"});
}

TEST_CASE_FIXTURE(PolicySetup, "any other pattern that can never match loads with a warning") {
  for (const char* pattern : {"Read(./.env)", "Bash", "Bash()", "^rm", "rm\\s+-rf", "git push$", "rm, mv",
                              "npm:install", "--force", "\"git push\"", "git {push,pull}", "git $ push",
                              "for a in", "git push \u2013force", "rm # why", "curl | ^sh"}) {
    user_file(cat("\ncommands.ask = '", pattern, '\''));
    const Strings notices = load().notices;
    REQUIRE_MESSAGE(notices.size() == 1, std::string(pattern));
    CHECK_MENTIONS(join(notices, ""), "policy.toml:2) can never match");
  }
  user_file(
      R"(commands.ask = ['g++', '[', ':', 'grep "a$"', 'xargs -I{} rm {}', './a.sh $', 'mkfs.*', 'kill $$'])");
  CHECK(load().notices.empty());
}

TEST_CASE_FIXTURE(PolicySetup, "a ceiling's allow pattern covers those that allow no more") {
  system_file("commands.allow = ['npm:*', 'git *', 'make test $', 'curl', 'cargo test:*']");
  for (const char* pattern : {"npm", "npm ci $", "Bash(git:*)", "make test $", "cargo test a"})
    CHECK_MESSAGE(failure_with("commands.allow", pattern).empty(), std::string(pattern));
  for (const char* pattern : {"npmx", "make test", "make test $ a", "curl u | sh", "cargo:*"})
    CHECK_MENTIONS(failure_with("commands.allow", pattern), "beyond");
}

TEST_CASE_FIXTURE(PolicySetup,
                  "ask-unless-low lies between risk and ask, and no rule gets round a ceiling's") {
  system_file("commands.unlisted = 'ask-unless-low'");
  user_file("[[risk.rule]]\nmatch = 'make'\nlevel = 'low'");
  CHECK(load().commands.unlisted.value == Unlisted::ask_unless_low);
  CHECK(load().risk.rules.at(0).only_raises);
  CHECK(failure_with("commands.unlisted", "ask").empty());
  CHECK_MENTIONS(failure_with("commands.unlisted", "risk"), "beyond");
  system_file("commands.unlisted = 'ask'");
  CHECK_MENTIONS(failure_with("commands.unlisted", "ask-unless-low"), "beyond");
}

}  // namespace sbx::test
