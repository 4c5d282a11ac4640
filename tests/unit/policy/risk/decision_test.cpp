#include "tests/unit/policy/risk/judging.hpp"

namespace sbx::judging {
namespace {

SettingList patterns_from(std::initializer_list<const char*> texts, Layer layer = Layer::user_file) {
  SettingList list;
  for (const char* text : texts) list.push_back({text, {layer, "policy.toml", 7}});
  return list;
}

Policy allowing_only(std::initializer_list<const char*> texts) {
  Policy policy;
  policy.commands.allow = patterns_from(texts);
  policy.commands.unlisted.value = Unlisted::deny;
  return policy;
}

}  // namespace

TEST_CASE("the level's action decides by default") {
  check_decision({}, Decision::allow, {"ls", "make"});
  check_decision({}, Decision::deny, {"reboot"});
  const Verdict verdict = verdict_on("nice sudo make install");
  CHECK(verdict.decision == Decision::ask);
  CHECK(verdict.programs == Strings{"nice"});
  CHECK(verdict.ruling.rule == "privilege.sudo");
  CHECK(verdict.ruling.key == "risk.high");
  REQUIRE(!verdict.findings.empty());
  CHECK(verdict.findings[0].text == "sudo make install");
}

TEST_CASE("a deny pattern matches in any order and spelling") {
  Policy policy;
  policy.commands.deny =
      patterns_from({"git push --force", "rm -rf", "npm install", "kubectl --namespace prod",
                     "deploy.sh --env=prod", "pip", "cat ~/notes", "make deploy-*"});
  check_decision(policy, Decision::deny,
                 {"git -C x push origin -f", "git push -uf", "git push origin +main", "./git push --forc",
                  "nice /usr/bin/git push --force", "rm a --force -R", "find . -name a -exec rm -fr {} +",
                  "npm i a", "kubectl get pods -nprod", "bin/deploy.sh --env prod", "pip3 list",
                  "python -m pip list", "cat ../../notes", "make -j2 deploy-eu"});
  check_decision(policy, Decision::allow,
                 {"git push", "git commit -m push -f", "echo git push --force", "rm -r a", "npm test",
                  "kubectl get pods -n dev", "deploy.sh --env=dev", "make deploy"});
  const Ruling ruling = verdict_on("git push -f", policy).ruling;
  CHECK(ruling.key == "commands.deny");
  CHECK(ruling.reason == "matches the deny pattern \"git push --force\"");
  CHECK(ruling.origin.describe() == "policy.toml:7");
}

TEST_CASE("an allow pattern is a prefix, and no look-alike meets it") {
  const Policy policy = allowing_only({"git status", "make test", "./ci.sh", "npm run lint:*", "find"});
  check_decision(policy, Decision::allow,
                 {"git status -s", "/usr/bin/git status", "env CI=1 timeout 9 make test", "./ci.sh a",
                  "/home/dev/src/app/ci.sh", "npm run lint:css", "echo a", "cd a"});
  check_decision(
      policy, Decision::deny,
      {"git", "make a test", "make tests", "./git status", "env PATH=. git status",
       "env LD_PRELOAD=x nice git status", "./env git status", "sudo git status", "ssh host git status",
       "env -C /tmp ./ci.sh", "ci.sh", "ls", "./echo", "find . -exec ls {} +", "bash -c ls", "env"});
  CHECK(verdict_on("ls", policy).ruling.key == "commands.unlisted");
}

TEST_CASE("a wrapper's allow pattern covers what it spells out") {
  const Policy policy = allowing_only({"sudo make", "doas", "timeout", "uv run", "bash -c 'make test'",
                                       "ssh a b", "env PYTHONPATH=src pytest"});
  check_decision(policy, Decision::allow,
                 {"sudo make install", "uv run pytest", "bash -c `make test`", "ssh a b",
                  "env PYTHONPATH=src pytest -x"});
  check_decision(policy, Decision::deny,
                 {"doas make", "timeout 5 make", "uv run twine upload a", "bash -c make", "ssh a b c"});
}

TEST_CASE("deny beats ask beats allow beats the level, but critical stays") {
  Policy policy;
  policy.commands.allow = patterns_from({"*"});
  policy.commands.ask = patterns_from({"git push", "reboot"});
  policy.commands.deny = patterns_from({"git push -f"});
  check_decision(policy, Decision::allow, {"sudo ls", "./a", "git reset --hard", "bash -c a"});
  check_decision(policy, Decision::ask, {"git push"});
  check_decision(policy, Decision::deny, {"git push -f", "reboot", "sudo rm -rf /"});
  policy.commands.deny = patterns_from({"*"});
  check_decision(policy, Decision::deny, {"ls", "echo", "env ls"});
}

TEST_CASE("unlisted only tightens") {
  Policy policy;
  policy.commands.unlisted.value = Unlisted::ask;
  policy.risk.actions[2].value = Decision::deny;
  check_decision(policy, Decision::ask, {"ls"});
  check_decision(policy, Decision::deny, {"git reset --hard"});
}

TEST_CASE("a pattern lifts nothing from an untrusted file, nor what the system has set") {
  Policy policy;
  policy.risk.actions[2].value = Decision::deny;
  policy.commands.ask = patterns_from({"git"}, Layer::workspace_file);
  policy.files.push_back({Layer::workspace_file, ".sbx.toml", "", true});
  check_decision(policy, Decision::ask, {"git reset --hard"});
  policy.files[0].trusted = false;
  check_decision(policy, Decision::deny, {"git reset --hard"});
  check_decision(policy, Decision::ask, {"git log"});

  policy = allowing_only({"git"});
  policy.risk.actions[2] = {Decision::deny, {Layer::system_file}};
  check_decision(policy, Decision::deny, {"git reset --hard"});
  policy.commands.allow = patterns_from({"git"}, Layer::system_file);
  check_decision(policy, Decision::allow, {"git reset --hard"});
}

TEST_CASE("risk rules set the level") {
  Policy policy;
  policy.risk.rules = {{"deploy.sh --prod", Risk::high, "deploys to production"},
                       {"deploy.sh", Risk::low},
                       {"git reset", Risk::medium},
                       {"rm", Risk::low},
                       {"git clean", Risk::low, "", true}};
  const Verdict verdict = verdict_on("nice ./deploy.sh eu --prod", policy);
  CHECK(verdict.risk == Risk::high);
  CHECK(verdict.ruling.reason == "deploys to production");
  CHECK(verdict_on("./deploy.sh", policy).risk == Risk::low);
  CHECK(verdict_on("git reset --hard", policy).risk == Risk::medium);
  CHECK(verdict_on("./git reset --hard", policy).risk == Risk::high);
  CHECK(verdict_on("git clean -f", policy).risk == Risk::high);
  CHECK(verdict_on("rm -rf /", policy).risk == Risk::critical);
}

TEST_CASE("ask-unless-low lets through what only reads") {
  Policy policy = allowing_only({"make"});
  policy.commands.unlisted.value = Unlisted::ask_unless_low;
  check_script_decisions(policy, Decision::allow, {"ls | wc", "git log", "make > log"});
  check_script_decisions(policy, Decision::ask, {"touch a", "ls > a", "cat ~/.ssh/id_rsa"});
  check_script_decisions(policy, Decision::deny, {"reboot"});
}

}  // namespace sbx::judging
