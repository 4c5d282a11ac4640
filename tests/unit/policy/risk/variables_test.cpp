#include "tests/unit/policy/risk/judging.hpp"

namespace sbx::judging {
namespace {

Policy giving(const std::string& name, const std::string& value, Layer layer = Layer::flag) {
  Policy policy;
  policy.env.set[name] = {value, {layer}};
  policy.commands.allow = {{"git status"}, {"make test"}, {"npm test"}};
  policy.commands.deny = {{"touch"}};
  policy.commands.unlisted.value = Unlisted::ask;
  return policy;
}

Risk risk_given(std::string_view script, const Policy& policy) {
  return judge_script(script, policy, test_caller(), test_place()).risk;
}

}  // namespace

TEST_CASE("a flag's variable hijacks a run, and a file's does not") {
  check_script_decisions(giving("PATH", "/home/dev/src/app/bin"), Decision::ask, {"git status"});
  check_decision(giving("PATH", "bin"), Decision::ask, {"git status"});
  check_script_decisions(giving("BASH_ENV", "./be"), Decision::ask, {"git status", "echo a"});
  check_decision(giving("GIT_PAGER", "touch y"), Decision::deny, {"git status"});
  check_decision(giving("PATH", "bin", Layer::user_file), Decision::allow, {"git status"});
  check_decision(giving("CI", "1"), Decision::allow, {"git status"});

  Policy policy = giving("CI", "1");
  policy.env.allow = {{"BASH_*", {Layer::flag}}};
  Caller caller = test_caller();
  caller.environment["BASH_ENV"] = "./be";
  CHECK(judge_script("git status", policy, caller, test_place()).decision == Decision::ask);
}

TEST_CASE("a script knows the variables that the run is given") {
  check_script_decisions(giving("X", "touch"), Decision::deny, {"$X y", "sh -c '$X y'"});
  CHECK(risk_given("rm -rf $D", giving("D", "/home/dev", Layer::user_file)) == Risk::critical);
  Policy policy = giving("D", "build");
  CHECK(risk_given("rm -rf $D", policy) == Risk::medium);
  CHECK(risk_given(". ./env; rm -rf $D", policy) == Risk::high);
  CHECK(risk_given("env -i sh -c 'rm -rf $D/'", policy) == Risk::high);
  policy.env.deny = {{"D"}};
  CHECK(risk_given("rm -rf $D", policy) == Risk::high);
  CHECK(risk_given("echo a; $_ y", giving("_", "ls")) == Risk::medium);
  CHECK(risk_given("rm -rf $1", giving("@", "build")) == Risk::high);
}

TEST_CASE("no finding shows a value that the run is given") {
  for (const char* name : {"T", "PAGER"}) {
    const Policy policy = giving(name, "hunter2");
    for (const std::string script : {"sudo a $T", "sh -c 'sudo a $T > $T'", "eval \"(a) $T\""}) {
      for (const Verdict& verdict : {judge_script(script, policy, test_caller(), test_place()),
                                     judge({"bash", "-c", script}, policy, test_caller(), test_place())}) {
        REQUIRE(!verdict.findings.empty());
        for (const Finding& finding : verdict.findings)
          CHECK_MESSAGE(!mentions(finding.text + finding.reason, "hunter2"), script);
      }
    }
  }
}

TEST_CASE("a variable that steers a build tool meets no allow pattern") {
  check_script_decisions(giving("CI", "1"), Decision::ask,
                         {"MAKEFLAGS=--eval=x make test", "npm_config_script_shell=./x npm test",
                          "NPM_CONFIG_SCRIPT_SHELL=./x npm test", "CC=./x make test"});
  check_script_decisions(giving("CI", "1"), Decision::allow,
                         {"MAKEFLAGS=-j4 make test", "npm_config_loglevel=warn npm test"});
}

TEST_CASE("quoted text that bash evaluates is code") {
  const auto scripts = {"test -v 'a[$(touch y)]'",
                        "[[ -v 'a[`touch y`]' ]]",
                        "x='a[$(touch y)]'; echo $((x))",
                        "x='a[$(touch y)]'; z=x; ((z))",
                        "let 'a[$(touch y)]'",
                        "printf -v 'a[$(touch y)]' x",
                        "[[ 'a[$(touch y)]' -eq 0 ]]",
                        "x='$(touch y)'; echo ${x@P}",
                        "read 'a[$(touch y)]'",
                        "declare -i n; n='a[$(touch y)]'",
                        "declare -a a='($(touch y))'",
                        "x='a[$(touch y)]'; echo ${!x}",
                        "x='a[$(touch y)]'; echo ${b[x]}",
                        "x='a[$(touch y)]'; echo ${b:x}",
                        "x='a[$(touch y)]'; b[x]=1"};
  check_scripts(Risk::high, scripts);
  check_script_decisions(giving("CI", "1"), Decision::deny, scripts);
  check_scripts(Risk::high, {"echo ${X@P}", "x='a[$(echo $((x)))]'; echo $((x))"});
  check_scripts(Risk::low,
                {"x='a[$(touch y)]'; echo \"$x\"; test -v x", "[[ 'a[$(touch y)]' == a ]]",
                 "x=x; echo $((x + a[$(wc -l < f)]))", "[[ $(wc -l < f) -gt 0 ]]", "test -v 'a[$i]'"});
}

}  // namespace sbx::judging
