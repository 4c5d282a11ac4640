#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

// The program touch stands for one of high risk, which ./release starts.
void hide_high_risk(const Fixture& box, const std::string& more_policy = {}) {
  box.write(box.user_policy,
            more_policy + "\n[[risk.rule]]\nmatch = 'touch'\nlevel = 'high'\nreason = 'leaves a mark'");
  box.program("release", "env touch ran");
}

Strings as_agent(const std::string& script, const std::string& wait = "0s") {
  return {"sbx", "run", "--profile", "agent", "--wait-approval", wait, "-c", script};
}

Record waiting_request(const Fixture& box) {
  std::vector<Record> requests;
  REQUIRE(eventually([&] {
    return !(requests = Record::lines(box.sbx({"approvals", "--json"}).out)).empty();
  }));
  return requests[0];
}

USE_CASE("a nested program of high risk waits for a grant, which covers what it starts and no more") {
  hide_high_risk(box);
  Process run(as_agent("./release; echo first $?; rm ran; ./release; echo second $?", "1m"), box.launch);
  const Record request = waiting_request(box);
  CHECK(request.texts("argv") == Strings{"env", "touch", "ran"});
  CHECK(mentions(request["question"], "leaves a mark"));
  CHECK_FALSE(box.has("ran"));
  CHECK(box.sbx({"approvals", "grant", request["id"]}).ok());
  run.await("first 0");
  CHECK(box.sbx({"approvals", "reject", waiting_request(box)["id"]}).ok());
  run.await("second 126");
  CHECK(mentions(run.finish().err, "it was not approved"));
  CHECK_FALSE(box.has("ran"));
  CHECK(box.audit().at(0).texts("attention") == Strings{"nested-refused"});
  CHECK(mentions(box.sbx({"audit", "show", "last"}).out, "granted by grant, for exec"));
}

USE_CASE("a nested program that cannot wait is refused, and a grant serves the next try") {
  hide_high_risk(box);
  for (const std::string wait : {"0s", "300ms"}) {
    const Result refused = box.exec(as_agent("./release", wait));
    CHECK(refused.code == 126);
    CHECK_FALSE(box.has("ran"));
    const std::string_view command = "`sbx approvals grant ";
    REQUIRE(mentions(refused.err, command));
    CHECK(box.sbx({"approvals", "grant", refused.err.substr(refused.err.rfind(command) + command.size(), 8)})
              .ok());
    CHECK(box.exec(as_agent("./release && rm ran", wait)).ok());
    CHECK(box.exec(as_agent("./release", wait)).code == 126);
  }
}

USE_CASE("a nested program is not asked about under another profile, if allowed, or once more") {
  hide_high_risk(box);
  CHECK(box.sbx({"run", "--", "./release"}).ok());
  CHECK(box.audit().at(0).texts("attention") == Strings{"nested-high-risk"});
  CHECK(box.exec(as_agent("touch own; ./release")).code == 126);
  CHECK(box.sbx({"approvals", "grant", "last"}).ok());
  CHECK(box.exec(as_agent("touch own; ./release")).ok());
  hide_high_risk(box, "commands.allow = ['touch']");
  CHECK(box.exec(as_agent("./release")).ok());
}

USE_CASE("what only loses files of the workspace is not asked about while it can be undone") {
  // The judge goes by the name, so a stand-in will do.
  box.program("stand-ins/git", "rm draft");
  box.program("tidy", "stand-ins/git clean -fdq");
  box.write("draft", std::string(100'000, 'x'));
  CHECK(mentions(box.exec(as_agent("./tidy")).err, "needs approval"));
  box.write(box.user_policy, "approval.skip_undoable = true\nundo.max_size = '50K'");
  CHECK(mentions(box.exec(as_agent("./tidy")).err, "needs approval"));
  box.write(box.user_policy, "approval.skip_undoable = true");
  CHECK(mentions(box.sbx({"run", "--profile", "agent", "--no-undo", "--", "./tidy"}).err, "needs approval"));
  CHECK(box.has("draft"));
  CHECK(box.exec(as_agent("./tidy")).ok());
  CHECK_FALSE(box.has("draft"));
  CHECK(box.sbx({"undo"}).ok());
  CHECK(box.has("draft"));
}

USE_CASE("the rest of a run goes on while a program waits") {
  hide_high_risk(box);
  Process run(as_agent("./release & read -r line; /bin/echo meanwhile; wait", "1m"), box.launch);
  const Record request = waiting_request(box);
  run.send("go\n");
  run.await("meanwhile");
  CHECK(box.sbx({"approvals", "grant", request["id"]}).ok());
  CHECK(run.finish().ok());
  CHECK(box.has("ran"));
}

USE_CASE("the steps of git's own commands, and paths that are only unknown, are not asked about") {
  box.write("Makefile", "clean:\n\tmkdir -p build; echo build | xargs stand-ins/rm -rf\n");
  box.program("stand-ins/rm", "rmdir build");
  box.repository();
  const Result result = box.exec(
      as_agent("make clean && echo >>Makefile && git stash -u && git worktree add -q second && git gc -q"));
  CHECK(result.ok());
  CHECK_FALSE(mentions(result.err, "approval"));
}

}  // namespace
}  // namespace sbx::test
