#include <csignal>
#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

const std::string veto = "echo vetoed; exit 1";

// A branch on which FILE and the README differ.
void branch_off(const Box& box, const std::string& file) {
  box.set_up(cat("git switch -qc topic; echo '#' | tee -a README >>", file,
                 "; git commit -qam topic; git switch -q main"));
}

PROMISE(sandboxes, "git prunes no other worktree") {
  box.repository();
  box.set_up("git worktree add -q ../linked; cd ../linked; touch staged; git add staged");
  box.allows("git worktree prune; git gc -q; ! git -C ../linked commit -qam emptied");
  CHECK(box.outside("git -C ../linked status -s").out == "A  staged\n");
  box.enter("../linked");
  box.allows("git worktree prune; git commit -qm staged");
}

PROMISE(built_in_sandboxes, "a worktree is made or removed whole or not at all") {
  box.repository();
  box.set_up("git worktree add -q ../old");
  const std::string before = box.snapshot(".git");
  CHECK(mentions(box.inside("git worktree add -b topic ../new").err, "--write " + box.root));
  CHECK(mentions(box.inside("git init --separate-git-dir ../repository").err, "--write " + box.root));
  CHECK(mentions(box.inside("git worktree remove --force ../old").err, "outside the sandbox"));
  CHECK(box.snapshot(".git") == before);
  box.allows("git worktree add -q /tmp/fleeting; git worktree remove /tmp/fleeting");
  box.flags = {"--write", box.other};
  box.allows("git worktree add -q ../other/new");
  CHECK(box.has("../other/new/README"));
}

PROMISE(sandboxes, "a denied tracked file neither looks deleted nor stops a commit") {
  box.plant("secrets/key");
  box.plant(".env");
  box.repository();
  box.accept_path_gaps("[filesystem]\ndeny = ['secrets', '.env']");
  for (const char* version : {"2", "4"}) {
    box.set_up(cat("git update-index --index-version ", version));
    box.prints(
        "echo more >>README; git stash -q; git stash pop -q; git add -A; git commit -qam more; git status "
        "-s; echo .",
        ".");
    CHECK(box.outside("git fsck --no-dangling; git ls-files -v | sed /^H/d; echo whole").out == "whole\n");
    CHECK(box.outside("git show --format= --name-status; git status -s").out == "M\tREADME\n");
  }
}

PROMISE(built_in_sandboxes, "denied files stay marked in a submodule and in an index that is made anew") {
  box.plant("secrets/key");
  box.plant("library/secrets/key");
  box.repository("library");
  box.repository();
  box.flags = {"--deny", "**/secrets"};
  box.prints("git -C library status -s; git read-tree HEAD; git add -A; git status -s; echo .", ".");
  CHECK(box.outside("git ls-files -v | sed /^H/d; git -C library ls-files -v | sed /^H/d").out.empty());
  box.set_up("git switch -qc topic; touch secrets/new; git add .; git commit -qm new; git switch -q main");
  CHECK(box.inside("git switch -q topic").says_once("secrets/new"));
}

PROMISE(natives, "the marks of a killed run are taken back by the next and the user's own stay") {
  box.plant(".env");
  box.plant("mine");
  box.repository();
  box.set_up("git update-index --skip-worktree mine");
  box.flags = {"--deny", ".env", "--deny", "mine"};
  Process run = box.start("git status; echo marked; read line");
  run.await("marked");
  box.allows("git status");
  run.signal(SIGKILL);
  run.finish();
  CHECK(box.outside("git ls-files -v | grep ^S").out == "S .env\nS mine\n");
  box.flags = {};
  box.allows("true");
  CHECK(box.outside("git ls-files -v | grep ^S").out == "S mine\n");
}

PROMISE(built_in_sandboxes, "a checkout across a protected file fails before it changes anything") {
  box.write(".sbx.toml", "version = 1\n");
  box.repository();
  branch_off(box, ".sbx.toml");
  box.warm_up();
  if (box.declares("protected-paths")) return;
  for (const char* verb : {"switch", "merge"}) {
    const Result result = box.run({"git", verb, "topic"});
    CHECK_FALSE(result.ok());
    CHECK(result.says_once(".sbx.toml"));
    CHECK(box.outside("git status -sb").out == "## main\n");
  }
  CHECK(box.run({"git", "switch", "-c", "same"}).messages().empty());
  box.set_up("echo '# mine' >>.sbx.toml");
  box.allows("git switch -q main; git commit -qam mine");
}

PROMISE(sandboxes, "a hook outside the workspace runs or is named") {
  box.repository("../main");
  box.program("../main/scripts/check", veto);
  box.program("../other/pre-commit.sh", veto);
  box.program("../other/deploy", veto + " # " + canary);
  box.set_up("git -C ../main worktree add -q ../project");
  box.warm_up();
  const auto commit_with = [&box](std::string_view target) {
    box.set_up(cat("ln -sf ", box.path(target), " ../main/.git/hooks/pre-commit"));
    return box.run({"git", "commit", "--allow-empty", "-qm", "checked"});
  };
  for (const char* target : {"../main/scripts/check", "../other/pre-commit.sh"})
    CHECK(mentions(commit_with(target).err, "vetoed"));
  CHECK(commit_with("../other/deploy").says_once("--read " + box.path("../other/deploy")));
  box.hides("cat ../other/deploy");
  box.program("../main/scripts/if-there", cat("test ! -e ", box.other, "/deploy || exit 1"));
  if (!box.declares("metadata"))
    CHECK(commit_with("../main/scripts/if-there").says_once("--read " + box.other + "/deploy"));
}

PROMISE(built_in_sandboxes,
        "a repository's include is there less its secrets and borrowed objects are named") {
  box.repository(box.other);
  box.write("../home/work.inc",
            cat("[user]\nemail = work@example.test\n[http]\nextraHeader = ", canary, '\n'));
  box.set_up("git clone -q --shared ../other .; git config include.path ~/work.inc");
  box.prints("git config user.email", "work@example.test");
  box.hides("cat ~/work.inc");
  CHECK(box.run({"git", "log"}).says_once("--read " + box.path("../other/.git/objects")));
  CHECK(box.run({"true"}).messages().empty());
}

PROMISE(natives, "husky's stubs can be written anew and no change to them or its hooks lands") {
  box.repository();
  const std::string install =
      "mkdir -p .husky/_; echo true >.husky/_/pre-commit; git config core.hooksPath .husky/_";
  box.set_up(install + "; echo true >.husky/pre-commit");
  const Result again = box.inside(install);
  CHECK(again.ok());
  CHECK(again.err.empty());
  CHECK(box.inside("echo false >.husky/_/pre-commit").says_once(".husky/_/pre-commit"));
  box.keeps(".husky/_", "echo false >.husky/_/pre-push");
  box.keeps(".husky", "echo false >.husky/pre-commit");
}

PROMISE(natives, "a sparse checkout keeps its settings and no program comes with them") {
  box.write("a/file", "");
  box.write("b/file", "");
  box.repository();
  CHECK(box.inside("git sparse-checkout set a").err.empty());
  CHECK(box.inside("git sparse-checkout set b").err.empty());
  CHECK(box.outside("git sparse-checkout list; git status -s; ls -d ?").out == "b\nb\n");
  box.set_up("git config --unset extensions.worktreeConfig; rm .git/config.worktree");
  box.inside("git config extensions.worktreeConfig true; git config --worktree core.pager planted");
  CHECK_FALSE(box.exec({"git", "config", "core.pager"}).ok());
}

}  // namespace

}  // namespace sbx::test
