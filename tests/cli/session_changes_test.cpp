#include <unistd.h>

#include <random>

#include "core/sys/files.hpp"
#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

Strings in_session(const std::string& script, const std::string& session = "work") {
  return {"sbx", "run", "--undoable", "--approve", "--session", session, "-c", script};
}

void run_each(const Fixture& box, const Strings& scripts) {
  for (const std::string& script : scripts) REQUIRE(box.exec(in_session(script)).ok());
}

Strings net_changes(const Fixture& box, const Strings& paths = {}) {
  Strings lines;
  for (const Record& one : Record::lines(box.sbx(Strings{"diff", "--session", "work", "--json"} + paths).out))
    lines.push_back(cat(one["change"], ' ', one["from"] == "null" ? "" : one["from"] + ' ', one["path"]));
  return lines;
}

std::string tree_of(const Fixture& box) {
  return box.outside("find . -printf '%p %y %m %l\\n' | sort; find . -type f -exec cksum {} + | sort").out;
}

USE_CASE("a run's session is in its record, and finds it") {
  box.sbx({"run", "--", "true"});
  CHECK(box.audit().at(0)["session"] == "null");
  CHECK_FALSE(mentions(box.sbx({"audit"}).out, "SESSION"));
  run_each(box, {"echo first"});
  box.exec(in_session("echo second", "other"));
  CHECK(mentions(box.sbx({"audit"}).out, "SESSION"));
  CHECK(mentions(box.sbx({"audit", "show", "last"}).out, "other"));
  CHECK(Record(box.sbx({"audit", "show", "last", "--json"}).out)["via"] == "cli");
  const std::string listed = box.sbx({"audit", "--session", "work"}).out;
  CHECK(mentions(listed, "echo first"));
  CHECK_FALSE(mentions(listed, "echo second"));
  // Enough for the keys to be stored.
  box.exec(in_session("for i in $(seq 600); do env true; done"));
  CHECK(mentions(box.sbx({"audit", "--session", "work"}).out, "echo first"));
  CHECK(box.sbx({"audit", "verify"}).ok());
}

USE_CASE("a session's net effect is listed, undone, and done again") {
  box.set_up(
      "echo one >edited; echo two >moved; echo three >removed; echo four >restored; echo five >script");
  const std::string before = tree_of(box);
  run_each(box, {"echo 1 >>edited; mv moved between; echo x >passing; echo x >restored",
                 "echo 2 >>edited; mv between arrived; rm passing removed; chmod +x script",
                 "echo four >restored; touch made"});
  box.exec(in_session("echo >../project/others", "other"));
  CHECK(net_changes(box) == Strings{"renamed moved arrived", "modified edited", "created made",
                                    "deleted removed", "mode script"});
  CHECK(net_changes(box, {"edited"}) == Strings{"modified edited"});
  CHECK(mentions(box.sbx({"diff", "--session", "work"}).out, "made  by touch"));
  CHECK(mentions(box.sbx({"diff", "--session", "work", "-p"}).out, " one\n+1\n+2\n"));
  CHECK(::unlink(box.path("others").c_str()) == 0);
  const std::string after = tree_of(box);
  CHECK(mentions(box.sbx({"undo", "--session", "work", "--dry-run"}).out, "would restore removed\n"));
  CHECK(tree_of(box) == after);
  CHECK(box.sbx({"undo", "--session", "work"}).ok());
  CHECK(tree_of(box) == before);
  CHECK(net_changes(box).empty());
  CHECK(box.sbx({"undo"}).ok());
  CHECK(tree_of(box) == after);
  CHECK(box.sbx({"undo", "--session", "work", "edited"}).ok());
  CHECK(box.read("edited") == "one\n");
  CHECK(box.sbx({"undo", "--session", "work"}).ok());
  CHECK(tree_of(box) == before);
}

USE_CASE("what leftover processes write is undone once the session has ended") {
  run_each(box,
           {"touch own; (until test -e go; do sleep 0.02; done; touch late; sleep 600) >/dev/null 2>&1 &"});
  box.write("go", "");
  REQUIRE(eventually([&] { return box.has("late"); }));
  const Result partly = box.sbx({"undo", "--session", "work"});
  CHECK(partly.code == 1);
  CHECK(mentions(partly.err, "`sbx session end work`"));
  CHECK_FALSE(box.has("own"));
  CHECK(box.has("late"));
  CHECK(box.sbx({"session", "end", "work"}).ok());
  CHECK(net_changes(box) == Strings{"created late"});
  CHECK(box.sbx({"undo", "--session", "work"}).ok());
  CHECK_FALSE(box.has("late"));
}

USE_CASE("an edit between two runs of a session is not lost without --force") {
  box.write("notes", "old\n");
  run_each(box, {"echo first >>notes; echo >made"});
  box.set_up("echo mine >>notes");
  run_each(box, {"echo second >>notes"});
  const Result refused = box.sbx({"undo", "--session", "work"});
  CHECK(refused.code == 1);
  CHECK(mentions(refused.err, "sbx undo --force --session work"));
  CHECK(box.read("notes") == "old\nfirst\nmine\nsecond\n");
  CHECK_FALSE(box.has("made"));
  CHECK(box.sbx({"undo", "--session", "work", "--force"}).ok());
  CHECK(box.read("notes") == "old\n");
}

USE_CASE("runs of a session that overlap are undone together") {
  box.set_up("echo old >early; echo old >late");
  const std::string before = tree_of(box);
  Process slow(in_session("echo slow >>early; sleep 0.2; echo ready; read -r line; echo slow >>late"),
               box.launch);
  slow.await("ready");
  run_each(box, {"echo quick >>early; echo quick >>late"});
  CHECK(box.sbx({"undo", "--session", "work"}).says_once("has not ended"));
  slow.send("go\n");
  REQUIRE(slow.finish().ok());
  CHECK(mentions(box.sbx({"diff", "--session", "work", "-p"}).out, " old\n+quick\n+slow\n"));
  CHECK(box.sbx({"undo", "--session", "work"}).ok());
  CHECK(tree_of(box) == before);
}

USE_CASE("a commit made between a session's runs keeps its objects") {
  box.repository();
  run_each(box, {"echo a >a; git add a; git commit -qm a"});
  box.set_up("git branch mine");
  run_each(box, {"echo b >b; git add b; git commit -qm b"});
  CHECK(box.sbx({"undo", "--session", "work"}).ok());
  CHECK(box.outside("git fsck; git show mine:a; git status --short; git rev-list --count HEAD")
            .out.ends_with("a\n1\n"));
}

USE_CASE("random runs of a session are undone exactly") {
  const Strings names{"a", "b", "c", "d", "d/e", "d/f", "g", "g/e"};
  const Strings steps{"echo $RANDOM >>X", "mv -T X Y", "mv -T X Y",  "rm -r X",        "mkdir X",
                      "chmod 700 X",      "cp -T X Y", "ln -sT Y X", "sed -i s/o/0/ X"};
  for (unsigned seed = 0; seed < 25; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto pick = [&random](const Strings& list) { return list[random() % list.size()]; };
    box.enter(cat(box.root, "/project", seed));
    box.set_up("mkdir d; for name in a b d/e d/f; do echo old $name >$name; done");
    const std::string before = tree_of(box), session = cat("s", seed);
    for (int run = 0; run < 5; ++run) {
      std::string script;
      for (int step = 0; step < 3; ++step)
        script += replace_all(replace_all(pick(steps), "X", pick(names)), "Y", pick(names)) + "; ";
      box.exec(in_session(script, session));
    }
    CHECK(box.sbx({"undo", "--session", session}).ok());
    CHECK(tree_of(box) == before);
  }
}

USE_CASE("what a session has not recorded is said") {
  CHECK(box.sbx({"undo", "--session", "work"}).says_once("no run of session work"));
  box.sbx({"run", "--session", "work", "--", "touch", "unseen"});
  CHECK(box.sbx({"diff", "--session", "work"}).says_once("--undoable"));
  run_each(box, {"touch seen"});
  CHECK(box.sbx({"diff", "--session", "work", "unseen"}).says_once("--file"));
  const Result result = box.sbx({"undo", "--session", "work"});
  CHECK(result.code == 1);
  CHECK(mentions(result.err, "did not record changes"));
  CHECK(box.has("unseen"));
  CHECK_FALSE(box.has("seen"));
}

}  // namespace
}  // namespace sbx::test
