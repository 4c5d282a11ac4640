#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

Result try_touch(const Fixture& box, const Strings& flags = {}) {
  return box.sbx(Strings{"run"} + flags + Strings{"--", "touch", "ran"});
}

void check_refused(const Fixture& box, const Result& result, const std::string& decision) {
  CHECK(result.code == 126);
  CHECK_FALSE(box.has("ran"));
  const Record run = box.audit().at(0);
  CHECK(run["outcome"] == "refused");
  CHECK(run["decision"] == decision);
  CHECK(run["allowed"] == "false");
  CHECK(run["approved"] == "false");
  CHECK(run["rule"] != "null");
}

USE_CASE("a deny rule refuses in one line and nothing approves it") {
  box.write(box.user_policy, "[commands]\ndeny = ['touch ran']\nallow = ['touch']");
  const Result result = try_touch(box);
  CHECK(result.says_once("touch ran"));
  check_refused(box, result, "deny");
  check_refused(box, try_touch(box, {"--approve"}), "deny");
  check_refused(box, box.sbx({"run", "--", "/usr/bin/touch", "-m", "ran"}), "deny");
  CHECK(box.sbx({"run", "--", "touch", "another"}).ok());
}

USE_CASE("a workspace's own policy can refuse but not allow") {
  box.write(".sbx.toml", "[commands]\ndeny = ['touch']");
  check_refused(box, try_touch(box), "deny");
  box.write(box.user_policy, "[risk]\nmedium = 'deny'");
  box.write(".sbx.toml", "[commands]\nallow = ['touch']");
  check_refused(box, try_touch(box), "deny");
}

USE_CASE("a risk rule raises the level and gives its reason") {
  box.write(box.user_policy, "[[risk.rule]]\nmatch = 'touch'\nlevel = 'critical'\nreason = 'leaves a mark'");
  const Result result = try_touch(box);
  CHECK(result.says_once("leaves a mark"));
  check_refused(box, result, "deny");
  CHECK(box.audit().at(0)["risk"] == "critical");
}

USE_CASE("with no terminal an ask is refused and stdin never answers it") {
  box.write(box.user_policy, "[commands]\nask = ['touch']");
  const Result result = box.exec({"sbx", "run", "--", "touch", "ran"}, "y\nyes\n");
  CHECK(result.says_once("--approve"));
  check_refused(box, result, "ask");
}

USE_CASE("--approve answers an ask once and is recorded") {
  box.write(box.user_policy, "[commands]\nask = ['touch']");
  CHECK(try_touch(box, {"--approve"}).ok());
  CHECK(::unlink(box.path("ran").c_str()) == 0);
  const Record run = box.audit().at(0);
  CHECK(run["decision"] == "ask");
  CHECK(run["allowed"] == "true");
  CHECK(run["approved"] == "true");
  CHECK(run["approver"] != "null");
  check_refused(box, try_touch(box), "ask");
}

USE_CASE("--approve counts only where policy honours it and something was asked") {
  box.write(box.user_policy, "[commands]\nask = ['touch']\n[approval]\nflag = false");
  check_refused(box, try_touch(box, {"--approve"}), "ask");
  box.write(box.user_policy, "");
  CHECK(try_touch(box, {"--approve"}).ok());
  CHECK(box.audit().at(0)["approved"] == "false");
}

USE_CASE("an approval never widens the sandbox") {
  box.write(box.user_policy, "[commands]\nask = ['cat']");
  const Result result = box.sbx({"run", "--approve", "--", "cat", box.plant("../other/notes")});
  CHECK(result.code == 1);
  CHECK(result.out.empty());
}

Result answer_prompt(Fixture& box, const std::string& keys, const Strings& flags = {}) {
  box.write(box.user_policy, "[commands]\nask = ['touch']");
  box.launch.terminal = true;
  Process run(Strings{"sbx", "run"} + flags + Strings{"--", "touch", "ran", "\x1b[2J"}, box.launch);
  const std::string question = run.await("[y/N]");
  CHECK(mentions(question, "touch ran $'\\x1b[2J'"));
  CHECK(mentions(question, box.user_policy + ":2"));
  CHECK(mentions(question, box.workspace));
  CHECK_FALSE(mentions(question, "\x1b"));
  run.send(keys);
  Result result = run.finish();
  box.launch.terminal = false;
  return result;
}

USE_CASE("a yes at the terminal runs the command and is recorded") {
  CHECK(answer_prompt(box, "Yes\n").ok());
  CHECK(box.has("ran"));
  CHECK(box.audit().at(0)["approver"] == "terminal");
}

USE_CASE("anything else at the terminal is a recorded no") {
  for (const char* keys : {"\n", "n\n", "yes please\n", "\x03", "\x04"}) {
    check_refused(box, answer_prompt(box, keys), "ask");
    CHECK(contains(Record(box.sbx({"audit", "show", "last", "--json"}).out).texts("events", "type"),
                   "approval"));
  }
}

USE_CASE("the agent profile asks at the terminal even with --approve and the ci profile never does") {
  check_refused(box, answer_prompt(box, "n\n", {"--profile", "agent", "--approve"}), "ask");
  box.launch.terminal = true;
  const Result result = Process({"sbx", "run", "--profile", "ci", "--", "touch", "ran"}, box.launch).finish();
  CHECK(result.code == 126);
  CHECK_FALSE(mentions(result.out, "[y/N]"));
}

USE_CASE("what was typed before the question does not answer it") {
  box.write(box.user_policy, "[commands]\nask = ['touch']");
  box.launch.terminal = true;
  Process run({"sh", "-c", "read first; sbx run -- touch ran"}, box.launch);
  run.send("first\ny\n");
  run.await("[y/N]");
  run.send("\n");
  CHECK(run.finish().code == 126);
}

USE_CASE("max_per_hour holds across concurrent runs and for each workspace") {
  box.write(box.user_policy, "[commands]\nmax_per_hour = 5");
  box.outside("for i in $(seq 24); do sbx run -- sh -c 'echo >>starts' & done; wait");
  CHECK(box.read("starts").size() == 5);
  const Result result = try_touch(box);
  CHECK(result.says_once("max_per_hour"));
  check_refused(box, result, "deny");
  box.enter("../second");
  CHECK(try_touch(box).ok());
}

USE_CASE("a run that cannot start uses no approval") {
  box.write(box.user_policy, "[commands]\nask = ['true']");
  box.set_up("git init -q; mkdir -m 600 shut");
  CHECK(box.sbx({"run", "--approve", "-C", "shut", "--", "true"}).code == 125);
  CHECK_FALSE(mentions(box.sbx({"audit", "export"}).out, "\"approval\""));
  CHECK(box.sbx({"run", "--approve", "--", "true"}).ok());
  CHECK(mentions(box.sbx({"audit", "export"}).out, "\"approval\""));
}

}  // namespace
}  // namespace sbx::test
