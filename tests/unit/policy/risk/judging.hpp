#pragma once

#include <doctest/doctest.h>

#include <initializer_list>
#include <ostream>

#include "policy/risk/judge.hpp"

// The commands in these tests are only ever text for the judge.
namespace sbx::judging {

inline Caller test_caller() {
  Caller caller;
  caller.home = "/home/dev";
  return caller;
}

inline Place test_place() { return {"/home/dev/src/app", "/home/dev/src/app"}; }

// Splits at spaces, except between backquotes.
inline Strings argv_of(std::string_view line) {
  Strings argv(1);
  bool quoted = false;
  for (const char c : line) {
    if (c == '`') {
      quoted = !quoted;
    } else if (c == ' ' && !quoted) {
      argv.emplace_back();
    } else {
      argv.back() += c;
    }
  }
  return argv;
}

inline Verdict verdict_on(std::string_view line, const Policy& policy = {},
                          const Place& place = test_place()) {
  return judge(argv_of(line), policy, test_caller(), place);
}

inline void check_level(Risk level, std::initializer_list<const char*> lines,
                        const Place& place = test_place()) {
  for (const std::string line : lines) {
    const Verdict verdict = verdict_on(line, {}, place);
    CHECK_MESSAGE(verdict.risk == level, line, " is ", name_of(verdict.risk), " by ", verdict.ruling.rule);
  }
}

// Also checks that `bash -c SCRIPT` fares the same.
inline Verdict verdict_on_script(std::string_view script, const Policy& policy = {}) {
  Verdict verdict = judge_script(script, policy, test_caller(), test_place());
  const Verdict wrapped = judge({"bash", "-c", std::string(script)}, policy, test_caller(), test_place());
  CHECK_MESSAGE((wrapped.risk == verdict.risk && wrapped.decision == verdict.decision),
                script.substr(0, 200));
  return verdict;
}

inline void check_scripts(Risk level, std::initializer_list<const char*> scripts) {
  for (const std::string script : scripts) {
    const Verdict verdict = verdict_on_script(script);
    CHECK_MESSAGE(verdict.risk == level, script, " is ", name_of(verdict.risk), " by ", verdict.ruling.rule);
  }
}

inline void check_decision(const Policy& policy, Decision decision,
                           std::initializer_list<const char*> lines) {
  for (const std::string line : lines) {
    const Verdict verdict = verdict_on(line, policy);
    CHECK_MESSAGE(verdict.decision == decision, line, " is ", name_of(verdict.decision), " by ",
                  verdict.ruling.rule);
  }
}

inline void check_script_decisions(const Policy& policy, Decision decision,
                                   std::initializer_list<const char*> scripts) {
  for (const std::string script : scripts) {
    const Verdict verdict = verdict_on_script(script, policy);
    CHECK_MESSAGE(verdict.decision == decision, script, " is ", name_of(verdict.decision), " by ",
                  verdict.ruling.rule);
  }
}

}  // namespace sbx::judging
