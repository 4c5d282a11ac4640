#include "core/sys/files.hpp"
#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

// The names, modes and contents of all in the workspace.
std::string listing_of(const Box& box) {
  return box
      .outside(
          "find . -printf '%p %m %l\\n' | sort; find . -type f ! -name index -print0 | sort -z | xargs -0 "
          "sha1sum")
      .out;
}

void check_is_undone(Box& box, const std::string& script) {
  CAPTURE(script);
  const std::string before = listing_of(box), status = box.outside("git status --porcelain").out;
  box.flags = {"--undoable"};
  REQUIRE(box.inside(script).ok());
  // Whoever looks at the damage has git rewrite its index.
  if (!mentions(script, "gc")) box.set_up("git status");
  CHECK(listing_of(box) != before);
  CHECK(box.sbx({"undo"}).ok());
  CHECK(listing_of(box) == before);
  CHECK(box.outside("git fsck --no-dangling 2>&1 >/dev/null; git status --porcelain").out == status);
}

Strings diff_lines(const Box& box, const Strings& operands = {}) {
  Strings lines;
  for (const Record& change : Record::lines(box.sbx(Strings{"diff", "--json"} + operands).out))
    lines.push_back(cat(change["change"], ' ', change["path"], ' ', change["program"]));
  return lines;
}

PROMISE(self_made_sandboxes, "everyday accidents are undone") {
  box.write(".gitignore", "node_modules/\n*.db\n.env\n");
  box.write("data.json", R"({"b":1,"a":[2]})");
  box.write("package.json", R"({"name": "app", "version": "1.0.0"})");
  box.write("inner/package.json", R"({"name": "inner", "version": "1.0.0", "bin": "package.json"})");
  box.repository();
  box.set_up(
      "tar -czf inner.tgz inner; git add -A; git commit -qm files; git branch base; echo 1 >one; git add "
      "one; git commit -qm one;"
      "git checkout -q base; echo 2 >two; git add two; git commit -qm two; git checkout -q -");
  check_is_undone(box, "git rebase -q base");
  box.set_up(
      "echo unsaved >>one; echo staged >three; git add three; echo SECRET >.env; mkdir notes; echo new "
      ">notes/todo");
  check_is_undone(box, "git reset -q --hard; git clean -qfdx");
  check_is_undone(
      box, "python3 -m json.tool --sort-keys data.json data.new; mv data.new data.json; sed -i s/1/2/ one");
  check_is_undone(box, "npm install --offline --no-audit ./inner.tgz");
  const std::string connect = "import sqlite3; db = sqlite3.connect('app.db', isolation_level=None)\n";
  box.set_up(python(
      connect + "db.executescript('PRAGMA journal_mode=WAL; CREATE TABLE t(x); INSERT INTO t VALUES(1)')"));
  check_is_undone(box, python(connect + "db.execute('DELETE FROM t')"));
  check_is_undone(box, "git gc -q --prune=now; git remote add origin https://forge.test/app");
}

PROMISE(sandboxes, "each change is recorded with its program, and the host's are not the run's") {
  box.write(".gitignore", "build/\n");
  for (const char* name : {"edited", "gone", "tool", "src/moved", "theirs"}) box.write(name, "old\n");
  box.flags = {"--undoable"};
  Process run = box.start(
      "echo new >>edited; rm gone; chmod +x tool; mv src lib; ln -s x link; mkdir build; touch build/a "
      "build/b; "
      "echo scratch >\"${TMPDIR:-/tmp}/x\"; touch theirs; echo up; read go");
  run.await("up\n");
  CHECK(box.read("edited") == "old\nnew\n");
  box.write("host's", "");
  CHECK(box.sbx({"undo"}).says_once("has not ended"));
  run.send("\n");
  REQUIRE(run.finish().ok());
  CHECK(diff_lines(box) == Strings{"created build mkdir", "modified edited sh", "deleted gone rm",
                                   "renamed lib mv", "created link ln", "mode tool chmod"});
  CHECK(diff_lines(box, {"build/b"}) == Strings{"created build/b touch"});
  CHECK(box.record()["changes"] == "8");
  CHECK(events_of_type(box, "change").at(0)["count"] == "3");
  CHECK_FALSE(mentions(box.sbx({"audit", "export"}).out, "old\\n"));

  box.set_up("sbx diff -p >../other/patch; sbx undo");
  CHECK(box.has("host's"));
  box.set_up(
      "git apply ../other/patch; test -x tool -a -L link -a -f lib/moved -a ! -e gone; grep new edited");
}

PROMISE(native_user, "undo leaves later work alone, unless it is forced") {
  for (const char* name : {"one", "two", "three", "dir/file"}) box.write(name, "old\n");
  box.flags = {"--undoable"};
  Process run =
      box.start("for f in one two three dir/file; do echo run >$f; done; sleep 1; echo up; read go");
  run.await("up\n");
  box.write("three", "mid\n");
  run.send("\n");
  run.finish();
  const std::string id = box.record()["id"];
  // With the same size and time.
  box.set_up(
      "cp -p two ../other/time; echo new >two; touch -r ../other/time two; mv dir ../other/dir; ln -s "
      "../other/dir dir");
  const std::string before = box.snapshot(".");
  CHECK(box.sbx({"undo", "--dry-run"}).code == 1);
  CHECK(box.snapshot(".") == before);

  const Result refused = box.sbx({"undo"});
  CHECK(refused.code == 1);
  CHECK(mentions(refused.err, "two: it has changed since"));
  CHECK(mentions(refused.err, "three: something outside the run"));
  CHECK(box.read("one") + box.read("two") + box.read("three") == "old\nnew\nmid\n");
  const Result forced = box.sbx({"undo", "--force"});
  CHECK(mentions(forced.err, "dir/file: on the host, a link"));
  CHECK(box.read("two") + box.read("three") + box.read("../other/dir/file") == "old\nold\nrun\n");
  CHECK(box.sbx({"undo", box.audit().at(0)["id"]}).ok());
  CHECK(box.read("one") + box.read("two") + box.read("three") == "run\nnew\nmid\n");
  CHECK(box.sbx({"undo", id, "one"}).ok());
  CHECK(box.read("one") + box.read("two") == "old\nnew\n");
  CHECK(box.sbx({"undo", id, "never"}).says_once("has not changed"));
}

PROMISE(native_user, "runs are undone one after another, and what was built from them is out of date") {
  box.write("Makefile", "out: in\n\tcp in out\n");
  box.write("in", "0\n");
  for (const char* name : {"first", "second"})
    box.set_up(cat("sbx run --undoable --name ", name, " -c 'echo ", name, " >>in; mv in x; mv x in'"));
  box.set_up("make; sleep 0.02");
  CHECK(box.sbx({"undo", "first"}).code == 1);
  CHECK(box.outside("sbx undo second; sbx undo first; make").ok());
  CHECK(box.read("out") == "0\n");
}

PROMISE(native_user, "undo never takes the objects that a later commit or branch needs") {
  box.repository();
  box.flags = {"--profile", "agent"};
  box.write(".env", "tracked\n");
  box.set_up("git add -f .env; git commit -qm env");
  box.allows("git status; git diff");
  CHECK(box.record()["changes"] == "0");
  box.allows("echo 1 >one; git add one; git commit -qm one");
  box.set_up("git branch keep");
  CHECK(box.outside("sbx undo; git fsck; git show keep:one; test ! -e one").ok());
  CHECK(box.outside("git ls-files -v .env").out == "H .env\n");

  box.allows("echo 2 >two; git add two; git commit -qm two");
  box.set_up("git commit -q --allow-empty -m later");
  const std::string history = box.outside("git log; git reflog").out;
  CHECK(mentions(box.sbx({"undo"}).err, "git's files stay"));
  CHECK(box.outside("git fsck >&2; git log; git reflog").out == history);
}

PROMISE(native_user, "nor those that others took up during the run, whatever git's directory is called") {
  box.repository("../source");
  box.set_up("git clone -q --bare ../source ../bare; git -C ../bare worktree add -q ../project main");
  box.flags = {"--undoable"};
  Process run =
      box.start("echo 1 >one; git add one; git commit -qm one; echo up; read go; sleep 0.1; git tag later");
  run.await("up\n");
  box.set_up("git branch keep");
  run.send("\n");
  run.finish();
  CHECK(diff_lines(box).size() < 6);
  const std::string id = box.record()["id"];
  CHECK(box.outside("sbx undo \"$PWD/../bare/objects\" || true; git fsck; git log").ok());
  box.sbx({"undo", id});
  CHECK(box.outside("git fsck; git show keep:one; test ! -e one").ok());
}

PROMISE(native_user, "what the run has only opened stays the host's, and a busy writer hides no later edit") {
  box.write(".gitignore", ".env\n");
  box.write("tracked", "old\n");
  box.repository();
  box.set_up("touch -d '1 hour ago' tracked; echo old >.env");
  box.flags = {"--undoable"};
  Process run = box.start("git status -s; touch .env tracked; " +
                          python("import time\nopen('busy', 'w').close()\nend = time.time() + 1.5\nwhile "
                                 "time.time() < end: pass\nprint('up')\n"
                                 "while not os.path.exists('staged'): pass\n") +
                          "; echo run >>tracked");
  run.await("up\n");
  box.set_up("for f in .env tracked busy; do echo mine >>$f; done; touch new; git add new; touch staged");
  run.finish();
  CHECK(mentions(box.sbx({"undo"}).err, "busy: something outside"));
  CHECK(box.read(".env") + box.read("tracked") + box.read("busy") == "old\nmine\nold\nmine\nmine\n");
  CHECK(mentions(box.outside("git status -s").out, "A  new"));
}

PROMISE(native_user,
        "a forced undo keeps the work done since an earlier try, and a path brings its old name back") {
  for (const char* name : {"a", "b", "dir/file"}) box.write(name, "old\n");
  box.set_up(
      "sbx run --undoable -c 'echo run >a; echo run >b'; echo mine >b; sbx undo || echo precious >a; sbx "
      "undo --force; sbx undo");
  CHECK(box.read("a") + box.read("b") == "precious\nmine\n");
  box.set_up("sbx run --undoable -c 'mv dir moved; echo run >>moved/file'");
  CHECK(box.sbx({"undo", ""}).says_once("empty"));
  CHECK(box.outside("sbx undo moved/file; cat dir/file").out == "old\n");
}

PROMISE(self_made_sandboxes, "a link in a directory's place does not pass for the host's work") {
  box.repository();
  for (const char* name : {"current/file", "next/file"}) box.write(name, name);
  // In each pause, the removed file is settled.
  check_is_undone(box, "rm -r current; sleep 0.3; ln -s next current");
  check_is_undone(box,
                  "python3 -c \"import os; os.rename('current', 'old'); os.symlink('next', 'current')\"; "
                  "sleep 0.3; echo new >next/file");
}

PROMISE(native_user, "a file with two names gets its content back under both") {
  box.write("one", "old\n");
  box.set_up("ln one two; sbx run --undoable -c 'echo new >one'; sbx undo");
  CHECK(box.read("one") + box.read("two") == "old\nold\n");
}

PROMISE(self_made_sandboxes, "what is kept is private and bounded, and what is not kept is named") {
  box.policy("[undo]\nmax_size = '300K'");
  box.flags = {"--undoable"};
  box.set_up("for f in a b c; do head -c 120000 /dev/urandom >$f; done; head -c 400000 /dev/zero >large");
  box.plant("secret");
  box.allows("rm secret a");
  const std::string first = box.record()["id"];
  CHECK(box.outside("stat -c %a " + box.state + "/undo/*").out == "700\n");
  box.accept_path_gaps("[undo]\nmax_size = '300K'");
  box.flags = {"--write", box.home};
  box.hides("cat " + box.state + "/undo/*/small");
  box.flags = {"--undoable"};
  box.allows("rm b");
  const Result result = box.inside("rm c large");
  CHECK(mentions(result.err, "cannot bring back large"));
  CHECK(box.has_attention("not-undoable"));
  const Result undone = box.sbx({"undo"});
  CHECK(undone.code == 1);
  CHECK(mentions(undone.err, "large: it was too large"));
  CHECK(box.has("c"));
  CHECK(box.sbx({"undo", first}).says_once("no longer kept"));
  CHECK(diff_lines(box, {first}) == Strings{"deleted a rm", "deleted secret rm"});
  box.set_up("sbx clean --older-than 0s");
  CHECK(list_directory(box.state + "/undo").empty());
}

PROMISE(native_user, "an undo that fills the disk loses nothing, and is finished later") {
  box.write("../other/script", R"(mount -t tmpfs -o size=1m none . && cd "$PWD" || exit
for f in a b c; do head -c 300000 /dev/urandom >$f; done; sha1sum a b c >../other/sums
sbx run -q --backend landlock --undoable -c 'for f in a b c; do echo new >$f; done' 2>/dev/null
head -c 600000 /dev/zero >filler
sbx undo; echo "status $?"; ls -A; cat c
rm filler; sbx undo && sha1sum -c ../other/sums; sbx undo; cat a b c)");
  const Result result = box.exec({"unshare", "--map-root-user", "--mount", "sh", "../other/script"});
  CHECK(mentions(result.err, "No space left"));
  CHECK(result.out == "status 1\na\nb\nc\nfiller\nnew\na: OK\nb: OK\nc: OK\nnew\nnew\nnew\n");
}

PROMISE(native_user, "changes are recorded under the profiles, after an approval, and for a box's apply") {
  box.write(box.user_policy, "[commands]\nask = ['touch asked']");
  const auto changes_with = [&box](const Strings& words) {
    box.sbx(Strings{"run"} + words);
    return box.audit().at(0)["changes"];
  };
  CHECK(changes_with({"--", "touch", "plain"}) == "null");
  CHECK(box.sbx({"undo"}).says_once("--undoable"));
  CHECK(changes_with({"--profile", "agent", "--", "touch", "agent"}) == "1");
  CHECK(changes_with({"--profile", "agent", "--no-undo", "--", "touch", "x"}) == "null");
  CHECK(changes_with({"--profile", "supervised", "--approve", "--", "touch", "supervised"}) == "1");
  CHECK(changes_with({"--approve", "--", "touch", "asked"}) == "1");
  CHECK(box.sbx({"run", "--undoable", "--backend", "none", "--", "true"}).code == 125);
  CHECK(changes_with({"--undoable", "--box", "b", "-c", "echo new >plain; rm agent; mkdir made"}) == "0");
  const std::string before = listing_of(box);
  box.set_up("sbx box apply b");
  CHECK(box.audit().at(0)["changes"] == "3");
  box.set_up("sbx undo");
  CHECK(listing_of(box) == before);
}

PROMISE(self_made_sandboxes, "a parallel build and a storm of signals give the same with changes recorded") {
  box.write("Makefile",
            "all: $(patsubst %,%.out,$(shell seq 60))\n\tcat *.out >all\n%.out:\n\techo $* >$*.tmp && mv "
            "$*.tmp $@\n");
  box.write("storm.py", R"(import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
for i in range(300):
    with open(f"file{i % 20}", "a") as file:
        file.write(f"{i}\n")
signal.setitimer(signal.ITIMER_REAL, 0)
)");
  const std::string script = "make -s -j8; python3 -S storm.py", before = listing_of(box);
  box.set_up(script);
  const std::string expected = listing_of(box);
  box.set_up("rm all *.out file*");
  box.flags = {"--undoable"};
  box.allows(script);
  CHECK(listing_of(box) == expected);
  box.set_up("sbx undo");
  CHECK(listing_of(box) == before);
}

}  // namespace

}  // namespace sbx::test
