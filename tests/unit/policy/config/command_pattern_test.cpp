#include "tests/unit/policy/config/setup.hpp"

namespace sbx::test {

TEST_CASE_FIXTURE(PolicySetup, "a pattern that cannot match as meant is an error") {
  for (const char* pattern : {"curl * | sh", "git push; touch x", "a && b", "FOO=1 touch",
                              "git commit -m \"a", "echo > f", "rm $(ls)"}) {
    user_file(cat("\ncommands.deny = '", pattern, '\''));
    CHECK_MENTIONS(failure(), "policy.toml:2: a pattern of commands.deny");
    user_file(cat("[[risk.rule]]\nlevel = 'high'\nmatch = '", pattern, '\''));
    CHECK_MENTIONS(failure(), "policy.toml:3: a pattern of risk.rule.match");
  }
  user_file(R"(commands.deny = ['sh -c "a | b"', 'env A=1 make', 'find -exec rm {} \;', 'make A=1'])");
  CHECK(failure().empty());
}

}  // namespace sbx::test
