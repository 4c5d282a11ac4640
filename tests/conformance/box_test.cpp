#include <csignal>
#include <random>

#include "core/base/path.hpp"
#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

// Types, modes, link targets and contents, in order. It opens up what is locked as it goes.
std::string listing(const Box& box, const std::string& directory) {
  return box
      .outside(cat("cd ", directory,
                   "; find . -mindepth 1 -printf '%p %y %m %l\\n' \\( -type l -o -exec chmod u+rwX {} \\; "
                   "\\) | sort\n",
                   "find . -type f -exec sha256sum {} + | sort"))
      .out;
}

// Each may fail, and does so in both places alike.
std::string random_operations(std::mt19937& random, int count) {
  const auto pick = [&random](const Strings& choices) { return choices[random() % choices.size()]; };
  const auto path = [&] {
    std::string name = pick({"a", "b", "c"});
    while (random() % 2 == 0) name += '/' + pick({"a", "b", "'d e'"});
    return name;
  };
  std::string script = "set +e; exec 2>/dev/null\n";
  for (int i = 0; i < count; ++i) {
    // What cp leaves of a directory copied into itself depends on the order of inodes.
    const std::string one = path(), other = path(), word = cat(random());
    script +=
        pick({cat("echo ", word, " >", one), cat("echo ", word, " >>", one),
              cat("printf '\\0\\377", word, "' >", one), "true >>" + one, "mkdir -p " + one,
              "mkdir -p " + one, "rm -f " + one, "rm -rf " + one, cat("rm -rf ", one, "; mkdir ", one),
              cat("mv -T ", one, ' ', other), cat("cp -aT ", one, ' ', is_within(other, one) ? "e" : other),
              cat("ln -sT nowhere/", word, ' ', one), cat("chmod ", pick({"700", "755", "775"}), ' ', one),
              cat("test -f ", one, " && chmod ", pick({"444", "600"}), ' ', one), "truncate -s 3 " + one}) +
        '\n';
  }
  return script + "true";
}

PROMISE(built_in_sandboxes, "random operations in a box and then apply give the same tree as directly") {
  box.flags = {"--box", "random"};
  for (unsigned seed = 1; seed <= (box.backend.name == "native" ? 12 : 4); ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    box.set_up("find . -mindepth 1 -delete; " + random_operations(random, 40));
    box.set_up("rm -rf ../direct; cp -a . ../direct");
    for (int round = 0; round < 2; ++round) {
      const std::string before = box.snapshot(".");
      for (int run = 0; run < 2; ++run) {
        const std::string script = random_operations(random, 20);
        box.allows(script);
        box.set_up("cd ../direct; " + script);
      }
      CHECK(box.snapshot(".") == before);
      CHECK(box.sbx({"box", "apply", "random"}).ok());
      CHECK(box.sbx({"box", "diff", "random"}).out.empty());
      CHECK(listing(box, ".") == listing(box, "../direct"));
    }
  }
}

PROMISE(built_in_sandboxes, "a box keeps its changes and its home from run to run, and from the host") {
  box.repository();
  box.warm_up();
  const std::string before = box.snapshot(".");
  box.flags = {"--box", "work"};
  box.allows(
      "echo more >>README; git commit -qam more; git remote add origin https://example.test/r || true; echo "
      "kept >~/note");
  box.prints("git log -1 --format=%s; cat ~/note", "more\nkept");
  box.prints("git remote", "origin", exactly_unless("git-config"));
  box.prints("pwd -P", box.workspace, exactly_unless("box-path"));
  CHECK(box.snapshot(".") == before);
  CHECK(box.sbx({"box", "diff", "work"})
            .out.starts_with(box.declares("git-config") ? "modified  README\nand "
                                                        : "modified  .git/config\nmodified  README\nand "));
  CHECK(Record(box.sbx({"box", "list", "--json"}).out)["workspace"] == box.workspace);

  Process running = box.start("echo up; read line");
  running.await("up");
  CHECK(box.sbx({"run", "--box", "work", "--", "true"}).says_once("in use"));
  CHECK(box.sbx({"box", "rm", "work"}).says_once("in use"));
  running.send("\n");
  running.finish();

  CHECK(box.sbx({"box", "apply", "work"}).ok());
  CHECK(box.outside("git log -1 --format=%s; git status --short; git fsck").out == "more\n");
  CHECK(box.outside("git remote").out == (box.declares("git-config") ? "" : "origin\n"));
  box.allows("touch again");
  CHECK(box.sbx({"box", "reset", "work"}).ok());
  box.allows("test ! -e again; test ! -e ~/note");
  CHECK(box.sbx({"box", "rm", "work"}).ok());
  CHECK(box.sbx({"box", "diff", "work"}).says_once("there is no box"));
  Strings actions;
  for (const Record& event : Record::lines(box.sbx({"audit", "export"}).out)) {
    if (event["type"] == "box" && event["action"] != "used") actions.push_back(event["action"]);
  }
  CHECK(actions == Strings{"created", "applying", "applied", "reset", "removed"});
}

PROMISE(built_in_sandboxes, "apply refuses what has changed on the host, and loses neither side") {
  for (const char* name : {"edited", "deleted", "touched", "during", "gone", "dir/old", "fine", "opened"})
    box.write(name, "base\n");
  box.flags = {"--box", "b"};
  Process run = box.start(
      "for f in edited touched during gone fine new; do echo box >$f; done; rm -r deleted dir; : >>opened; "
      "echo up; read line");
  run.await("up");
  box.write("during", "host\n");
  run.send("\n");
  run.finish();
  box.set_up("for f in edited deleted new dir/new opened; do echo host >$f; done; touch touched; rm gone");
  const Result result = box.sbx({"box", "apply", "b"});
  CHECK(result.code == 1);
  CHECK(box.outside("cat edited deleted during new dir/* opened touched fine; test ! -e gone").out ==
        "host\nhost\nhost\nhost\nhost\nhost\nbox\nbox\n");
  CHECK(box.sbx({"box", "get", "b", "edited"}).out == "box\n");
  CHECK(box.sbx({"box", "apply", "b", "--force", "edited", "gone"}).ok());
  CHECK(box.outside("cat edited gone during").out == "box\nbox\nhost\n");
  CHECK(box.sbx({"box", "apply", "b", "fine"}).says_once("no change at fine"));
}

PROMISE(built_in_sandboxes, "apply writes through no link and into no protected path") {
  box.repository();
  box.write("docs/page", "");
  box.flags = {"--box", "b"};
  box.inside(
      "echo box >docs/new; echo '# x' >.sbx.toml; echo x >.git/commondir; mkdir later; touch later/x; echo "
      "true >.git/hooks/pre-commit || true");
  box.set_up("rm -r docs; ln -s ../other docs");
  box.policy("[filesystem]\nprotect = ['later']");
  const std::string before = box.snapshot("../other") + box.snapshot(".");
  const Result result = box.sbx({"box", "apply", "b", "--force", "docs/new", ".sbx.toml", ".git", "later"});
  CHECK(result.code == 1);
  CHECK(mentions(result.err, ".sbx.toml: it is protected"));
  CHECK(mentions(result.err, "docs/new: on the host, a link"));
  CHECK(box.snapshot("../other") + box.snapshot(".") == before);
}

PROMISE(built_in_sandboxes, "locked files and directories are applied with their modes") {
  box.write("sealed/old", "");
  box.set_up("chmod 555 sealed");
  const std::string script =
      "chmod u+w sealed; mv sealed/old sealed/new; chmod u-w sealed; mkdir -p x/y; echo a >x/y/f; mkfifo p; "
      "chmod 0 x/y/f x/y x";
  box.set_up("cp -a . ../direct; cd ../direct; " + script);
  box.flags = {"--box", "b"};
  box.allows(script);
  CHECK(box.sbx({"box", "apply", "b"}).ok());
  CHECK(listing(box, ".") == listing(box, "../direct"));
}

PROMISE(native_user, "an apply that is killed is finished by the next") {
  const std::string script =
      "rm -r old; for i in $(seq 40); do mkdir d$i; for j in $(seq 50); do echo $i $j >d$i/$j; done; done; "
      "chmod 555 d*";
  box.set_up("mkdir old; touch old/a; cp -a . ../direct; cd ../direct; " + script);
  box.flags = {"--box", "b"};
  box.allows(script);
  for (const char* sign : {"d1/1", "d25", "d5/3"}) {
    Process apply({"sbx", "box", "apply", "b"}, box.launch);
    REQUIRE(eventually([&] { return box.has(sign); }));
    apply.signal(SIGKILL);
    apply.finish();
  }
  CHECK(box.sbx({"box", "apply", "b"}).ok());
  CHECK(listing(box, ".") == listing(box, "../direct"));
}

PROMISE(native_user, "the changes of a run that is killed stay in its box") {
  box.write("file", "base\n");
  box.flags = {"--box", "b"};
  Process run = box.start("echo box >file; echo up; read line");
  run.await("up");
  run.signal(SIGKILL);
  run.finish();
  CHECK(box.sbx({"box", "diff", "b"}).out == "modified  file\n");
  box.prints("cat file", "box");
}

PROMISE(native_user, "the patch of a box is one that git applies") {
  box.set_up(
      "seq 30 >lines; printf end >open; touch gone tool; ln -s a link; printf '\\0' >binary; cp -a . "
      "../direct");
  box.flags = {"--box", "b"};
  box.allows(
      "sed -i '2d; 5s/$/x/; 20a new' lines; echo more >>open; rm gone; chmod +x tool; ln -sf b link; mkdir "
      "d; echo hi >'d/a b'; echo >é");
  const std::string patch = box.write("../patch", box.sbx({"box", "diff", "b", "--patch"}).out);
  box.set_up("cd ../direct; git apply " + patch);
  box.allows("printf '\\1\\0' >binary");
  CHECK(mentions(box.sbx({"box", "diff", "b", "-p"}).out, "Binary files a/binary and b/binary differ"));
  const Record first = Record::lines(box.sbx({"box", "diff", "b", "--json"}).out).at(0);
  CHECK(Strings{first["path"], first["change"], first["box/size"], first["conflict"]} ==
        Strings{"binary", "modified", "2", "false"});
  CHECK(box.sbx({"box", "apply", "b", "lines", "open", "gone", "tool", "link", "d/a b", "é"}).ok());
  CHECK(listing(box, ".") == listing(box, "../direct"));
}

PROMISE(built_in_sandboxes, "get and put stay within the box") {
  box.repository();
  box.plant("../other/notes");
  box.write("gone/old", "");
  box.set_up("ln -s ../other hosts-link");
  box.flags = {"--box", "b"};
  box.allows("ln -s ../other own-link; ln -s ../other/notes file-link; rm -r gone");
  const std::string before = box.snapshot("../other") + box.snapshot(".");
  for (const std::string& path : Strings{"../other/notes", box.other + "/notes", "hosts-link/notes",
                                         "own-link/notes", "file-link", "."}) {
    CAPTURE(path);
    const Result got = box.sbx({"box", "get", "b", path});
    CHECK((got.code == 1 && got.out.empty()));
    CHECK(box.exec({"sbx", "box", "put", "b", path}, "x").code == 1);
  }
  CHECK(box.exec({"sbx", "box", "put", "b", ".git/hooks/pre-commit"}, "x").says_once("protected"));
  CHECK(box.sbx({"box", "get", "b", "README"}).out == box.read("README"));
  CHECK(box.sbx({"box", "get", "b", "gone/old"}).code == 1);
  CHECK(box.exec({"sbx", "box", "put", "b", "gone/deep/new"}, "put").ok());
  box.prints("ls gone; cat gone/deep/new", "deep\nput");
  CHECK(box.snapshot("../other") + box.snapshot(".") == before);
}

PROMISE(native_user, "a review asks at a terminal, and else keeps a box") {
  box.flags = {"--review"};
  CHECK(box.run({"true"}).err.empty());
  CHECK(box.sbx({"box", "list"}).out.empty());
  const Result unattended = box.inside("touch kept; cd; touch .note; exit 3");
  CHECK(unattended.code == 3);
  const std::string name = Record(box.sbx({"box", "list", "--json"}).out)["name"];
  CHECK(unattended.says_once("sbx box apply " + name));
  box.launch.terminal = true;
  for (const std::string answer : {"a", "d", "k"}) {
    Process run = box.start(cat("test ! -e ~/note; printf 'line\\033[2J\\n' >", answer));
    CHECK(mentions(run.await("[a/K/d/p]"), "added     " + answer));
    run.send("p\n");
    CHECK(mentions(run.await("[a/K/d/p]"), "+line\\x1b[2J"));
    run.send(answer + '\n');
    CHECK(run.finish().ok());
    CHECK(box.has(answer) == (answer == "a"));
  }
  box.launch.terminal = false;
  CHECK(Record::lines(box.sbx({"box", "list", "--json"}).out).size() == 2);
}

PROMISE(native_user, "a linked worktree's repository is held back too") {
  box.repository("../main");
  box.set_up("git -C ../main worktree add -q ../project");
  const std::string before = box.snapshot("../main");
  box.flags = {"--box", "b"};
  box.allows("echo more >>README; git commit -qam more");
  CHECK(box.snapshot("../main") == before);
  CHECK(box.sbx({"box", "apply", "b"}).ok());
  CHECK(box.outside("git log -1 --format=%s; git status --short").out == "more\n");
}

PROMISE(natives, "where no overlay can be laid, a copy serves") {
  box.launch.environment["SBX_STATE_DIR"] = box.path("state");
  box.write("file", "base\n");
  box.flags = {"--box", "b", "-v"};
  CHECK(mentions(box.inside("echo box >file").err, "going without overlays"));
  CHECK(box.read("file") == "base\n");
  CHECK(box.sbx({"box", "diff", "b"}).out == "modified  file\n");
}

PROMISE(native_user, "apply keeps what the host made where the box could not see it") {
  box.write("gone/old", "");
  box.flags = {"--box", "b"};
  box.allows("rm -r gone");
  box.write("gone/new", "precious");
  box.allows("true");
  CHECK(box.sbx({"box", "apply", "b"}).code == 1);
  CHECK(box.read("gone/new") == "precious");
  CHECK_FALSE(box.has("gone/old"));
}

PROMISE(native_user, "apply merges git's config, and never overwrites the host's commits") {
  box.repository();
  box.flags = {"--box", "b"};
  box.allows("git remote add box https://example.test/b");
  box.set_up("git remote add host https://example.test/h; git config user.name Me");
  CHECK(box.sbx({"box", "apply", "b"}).says_once("applied 1 change"));
  CHECK(box.outside("git remote; git config user.name").out == "box\nhost\nMe\n");

  const std::string commit(trim(box.inside("git commit -qm box --allow-empty; git rev-parse HEAD").out));
  box.set_up("git commit -qm host --allow-empty");
  CHECK(mentions(box.sbx({"box", "apply", "--force", "b"}).err, "commit " + commit));
  CHECK(box.outside("git log -1 --format=%s; git log -1 --format=%s " + commit).out == "host\nbox\n");
}

PROMISE(native_user, "a file that was applied follows the host again") {
  box.flags = {"--box", "b"};
  box.allows("echo box >one; echo box >two");
  CHECK(box.sbx({"box", "apply", "b", "one"}).ok());
  box.write("one", "host\n");
  box.prints("cat one two", "host\nbox");
  CHECK(mentions(box.sbx({"why"}).out, " --box b --"));
  box.enter("../other/project");
  CHECK(box.sbx({"box", "rm", "b"}).says_once("belongs to"));
}

PROMISE(every_backend, "a backend holds changes back or refuses") {
  box.flags = {"--review"};
  const Result result = box.run({"touch", "made"});
  CHECK((result.ok() || result.says_once("cannot hold changes back")));
  CHECK_FALSE(box.has("made"));
}

}  // namespace
}  // namespace sbx::test
