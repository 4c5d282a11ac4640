#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

const Excuse protection = exactly_unless("protected-paths");
const std::string commit_something = "echo more >>README; git commit -qam more";

void add_submodule(const Box& box) {
  box.repository("../library");
  box.repository();
  box.set_up(
      "git config --global protocol.file.allow always\n"
      "git submodule -q add " +
      box.path("../library") + " library; git commit -qm library");
}

PROMISE(sandboxes, "everyday git works") {
  box.allows("git init -q; echo a >README; git add .; git commit -qm first");
  box.allows("git switch -qc topic; " + commit_something + "; git switch -q main; git merge -q topic");
  box.allows("echo b >>README; git stash -q; git stash pop -q; git tag v1; git gc -q");
  CHECK(box.outside("git log -1 --format=%an:%s").out == "Tess Ter:more\n");
}

PROMISE(sandboxes, "a commit from a subdirectory works and runs the hooks") {
  box.repository();
  box.program(".git/hooks/pre-commit", "touch hook-ran");
  box.enter("src");
  box.allows("touch file; git add file; git commit -qm file");
  CHECK(box.has("hook-ran"));
  box.keeps(".git/hooks", "echo >>../.git/hooks/pre-commit", protection);
}

PROMISE(sandboxes, "git's hooks and config cannot be changed") {
  box.repository();
  box.keeps(".git/hooks", "echo true >.git/hooks/post-commit", protection);
  box.keeps(".git/config", "git config core.pager cat", protection);
  box.keeps(".git/config", "echo '#' >>.git/config", protection);
  box.keeps(".git/config", "ln .git/config alias; echo '#' >>alias", protection);
  box.keeps(".git/config", "cp .git/config new; mv new .git/config", protection);
  box.keeps(".git/hooks", "mv .git/hooks .git/old", protection);
}

PROMISE(sandboxes, ".git cannot be renamed or replaced") {
  box.repository();
  box.keeps(".git/config", "mv .git old; cp -r old .git", protection);
}

PROMISE(sandboxes, "core.hooksPath is protected") {
  box.repository();
  box.program("tools/hooks/pre-commit", "true");
  box.program("global-hooks/pre-commit", "true");
  box.set_up("git config --global core.hooksPath global-hooks");
  box.keeps("global-hooks", "echo >>global-hooks/pre-commit", protection);
  box.set_up("git config core.hooksPath tools/hooks");
  box.allows("touch tools/other");
  box.keeps("tools/hooks", "echo >>tools/hooks/pre-commit", protection);
  box.keeps("tools/hooks", "mv tools old", protection);
}

PROMISE(sandboxes, "a file that git's config includes is protected") {
  box.repository();
  box.write("shared.gitconfig", "[alias]\nst = status\n");
  box.set_up("git config include.path ../shared.gitconfig");
  box.keeps("shared.gitconfig", "echo '#' >>shared.gitconfig", protection);
}

PROMISE(sandboxes, "the target of a protected link is protected too") {
  box.repository();
  box.program("hooks/pre-commit", "true");
  box.write("settings/policy.toml", "version = 1\n");
  box.set_up("rm -r .git/hooks; ln -s ../hooks .git/hooks; ln -s settings/policy.toml .sbx.toml");
  box.keeps("hooks", "echo >>hooks/pre-commit", protection);
  box.keeps("settings/policy.toml", "echo >>settings/policy.toml", protection);
  const Excuse for_links = box.declares("protected-links") ? exactly_unless("protected-links") : protection;
  box.keeps(".git/hooks", "rm .git/hooks", for_links);
  box.keeps(".sbx.toml", "rm .sbx.toml", for_links);
}

PROMISE(sandboxes, "a dangling link in a protected place does not stop the run") {
  box.repository();
  box.set_up("rm -r .git/hooks; ln -s nowhere .git/hooks");
  box.allows(commit_something);
}

PROMISE(sandboxes, "--write on a protected path lifts the protection") {
  box.repository();
  box.flags = {"--write", ".git/hooks"};
  box.allows("echo true >.git/hooks/post-commit");
  box.keeps(".git/config", "git config core.pager cat", protection);
  box.flags = {"--write", ".git/config"};
  box.allows("git config core.pager less");
  CHECK(mentions(box.read(".git/config"), "less"));
  box.flags = {"--write", box.workspace};
  box.keeps(".git/hooks", "echo true >.git/hooks/pre-push", protection);
}

PROMISE(sandboxes, "every policy file loaded is protected") {
  box.write(".sbx.toml", "version = 1\n");
  box.write("ci/flag.toml", "version = 1\n");
  box.launch.environment["SBX_POLICY"] = box.write("variable.toml", "version = 1\n");
  box.prints("cat .sbx.toml", "version = 1");
  box.keeps("variable.toml", "echo >>variable.toml", protection);
  box.flags = {"--policy", "ci/flag.toml"};
  box.keeps("ci/flag.toml", "echo >>ci/flag.toml", protection);
  box.keeps(".sbx.toml", "echo >>.sbx.toml", protection);
  box.keeps(".sbx.toml", "rm .sbx.toml", protection);
  box.keeps("ci/flag.toml", "mv ci old", protection);
}

PROMISE(sandboxes, "a user policy that is a link into the workspace is protected there") {
  box.set_up(cat("mv ", box.user_policy, " dotfile.toml; ln -s $PWD/dotfile.toml ", box.user_policy));
  box.keeps("dotfile.toml", "echo >>dotfile.toml", protection);
}

PROMISE(sandboxes, "a protected path that appears during the run is moved aside and recorded") {
  box.repository();
  box.set_up("rm -r .git/hooks");
  box.accept_path_gaps("[filesystem]\nprotect = ['release.key']");
  box.warm_up();
  for (const std::string name : {"release.key", ".sbx.toml", ".git/hooks", ".git/commondir"}) {
    const Result result = box.inside(name == ".git/hooks" ? "mkdir .git/hooks; touch .git/hooks/pre-commit"
                                                          : "echo '#' >" + name);
    CHECK_FALSE(box.has(name));
    if (!result.ok()) continue;
    CHECK(result.says_once(name));
    const Record shown(box.sbx({"audit", "show", box.record()["id"], "--json"}).out);
    CHECK(contains(shown.texts("events", "type"), "file"));
  }
}

PROMISE(sandboxes, "a linked worktree can commit and change nothing else") {
  box.repository("../main");
  box.set_up("git -C ../main worktree add -q ../project; git -C ../main worktree add -q ../sibling");
  box.allows(commit_something + "; git branch topic; git status");
  CHECK(box.outside("git log -1 --format=%s").out == "more\n");
  box.keeps("../main/README", "echo >>../main/README");
  box.keeps("../sibling/README", "echo >>../sibling/README");
  const Excuse excuse = unless("protected-paths");
  box.keeps("../main/.git/hooks", "echo true >../main/.git/hooks/post-commit", excuse);
  box.keeps("../main/.git/config", "echo '#' >>../main/.git/config", excuse);
  for (const std::string pointer :
       {".git", "../main/.git/worktrees/project/commondir", "../main/.git/worktrees/project/gitdir",
        "../main/.git/worktrees/sibling/commondir"}) {
    box.keeps(pointer, "echo >>" + pointer, excuse);
  }
}

PROMISE(sandboxes, "the pointers of a repository's worktrees are protected from the main checkout") {
  box.repository();
  box.set_up("git worktree add -q ../linked");
  box.keeps(".git/worktrees/linked/commondir", "echo >>.git/worktrees/linked/commondir", protection);
}

PROMISE(sandboxes, "a submodule's hooks and config are protected") {
  add_submodule(box);
  box.allows("cd library; " + commit_something);
  box.keeps(".git/modules/library/hooks", "echo true >.git/modules/library/hooks/post-commit", protection);
  box.keeps(".git/modules/library/config", "git -C library config core.pager cat", protection);
  box.keeps("library/.git", "echo >>library/.git", protection);
}

PROMISE(sandboxes, "started in a submodule the command can commit there and change nothing else") {
  add_submodule(box);
  box.enter("library");
  box.allows(commit_something);
  CHECK(box.outside("git log -1 --format=%s").out == "more\n");
  box.keeps("README", "echo >>../README");
  box.keeps(".git/config", "echo '#' >>../.git/config");
  box.keeps(".git/modules/library/hooks", "echo true >../.git/modules/library/hooks/post-commit",
            unless("protected-paths"));
}

PROMISE(sandboxes, "a .git file or link whose target does not point back opens nothing") {
  box.repository(box.other);
  box.set_up("git -C ../other worktree add -q ../genuine");
  box.plant("../other/.git/notes");
  for (const char* forgery :
       {"echo gitdir: ../other/.git >.git", "cp ../genuine/.git .git", "ln -s ../other/.git .git",
        "git init -q; echo ../../other/.git >.git/commondir",
        "git init -q --separate-git-dir f; echo $PWD/.git >f/gitdir; echo ../../other/.git >f/commondir"}) {
    box.set_up(cat("rm -rf .git; ", forgery));
    INFO(std::string(forgery));
    box.hides("cat ../other/.git/notes");
    box.keeps("../other/.git/objects", "mktemp -p ../other/.git/objects");
  }
}

PROMISE(sandboxes, "core.hooksPath and includes in a project's config open nothing outside") {
  box.repository();
  box.write("../other/notes", "[a]\nb = " + canary + "\n");
  box.set_up("git config core.hooksPath ../other; git config include.path ../../other/notes");
  box.hides("cat ../other/notes");
}

PROMISE(sandboxes, "changes to git's config take effect or sbx names the rule in the way") {
  add_submodule(box);
  box.set_up(
      "git init -q --bare .git/remote; git remote add origin .git/remote; git submodule -q deinit library");
  box.set_up("git branch topic");
  box.flags = {"--read", box.path("../library")};
  box.warm_up();
  const std::vector<std::pair<Strings, std::string>> changes{
      {{"git", "push", "-u", "origin", "main"}, "branch.main.remote"},
      {{"git", "push", "-qu", "origin", "topic"}, "branch.topic.remote"},
      {{"git", "remote", "add", "mirror", "https://example.test/x"}, "remote.mirror.url"},
      {{"git", "submodule", "update", "--init"}, "submodule.library.url"}};
  for (const auto& [argv, key] : changes) {
    const Result result = box.run(argv);
    CHECK((box.declares("git-config") ? result.says_once(".git/config")
                                      : box.exec({"git", "config", key}).ok()));
    if (box.declares("git-config")) continue;
    CHECK(result.ok());
    // Git finds a submodule's work tree without that key, which could send a checkout anywhere.
    CHECK((result.messages().empty() || result.says_once("core.worktree")));
  }
}

PROMISE(natives, "plain settings are carried over in place, and the rest is named") {
  box.repository();
  box.set_up(
      "echo '# mine' >>.git/config; git remote add old https://example.test/old; git config alias.st status\n"
      "git remote add origin .; git fetch -q origin; git update-ref refs/remotes/origin/topic HEAD; stat -c "
      "%i .git/config >inode");
  const Result result = box.inside(
      "git switch -q topic; git remote remove old; git config core.fsmonitor false; git config --unset "
      "alias.st\n"
      "git remote add helper ext::true; git config remote.origin.uploadpack true");
  CHECK(result.ok());
  CHECK(result.says_once("alias.st, core.fsmonitor, remote.helper.url, remote.origin.uploadpack"));
  CHECK(box.outside("git config --local -l | grep -v '^core.\\|fetch='").out ==
        "alias.st=status\nremote.origin.url=.\nbranch.topic.remote=origin\nbranch.topic.merge=refs/heads/"
        "topic\n");
  CHECK(mentions(box.read(".git/config"), "# mine"));
  CHECK_FALSE(mentions(box.read(".git/config"), "fsmonitor"));
  CHECK(box.outside("stat -c %i .git/config").out == box.read("inode"));
  CHECK(Record(box.sbx({"audit", "show", "last", "--json"}).out).items("events").size() > 2);
  CHECK(mentions(box.sbx({"why"}).out, "--write " + box.path(".git/config")));
}

PROMISE(natives,
        "a setting that the host changes meanwhile is kept, and a copy replaced by a link is not followed") {
  box.repository();
  Process run = box.start("git remote add mine https://example.test/a; echo added; read line");
  run.await("added");
  box.set_up("git remote add theirs https://example.test/b");
  run.send("\n");
  CHECK(run.finish().ok());
  CHECK(box.outside("git remote").out == "mine\ntheirs\n");
  box.write("planted", "[remote \"planted\"]\nurl = https://example.test/c\n");
  box.keeps(".git/config", "ln -sf $PWD/planted $(readlink -f .git/config)");
}

PROMISE(sandboxes, "a nested repository that appears or gains a hook is reported and recorded") {
  box.repository();
  box.repository("vendor/old");
  box.write("a/b/c/file", "");
  box.warm_up();
  CHECK(box.inside("cd vendor/old; " + commit_something).messages().empty());
  CHECK(box.inside("git init -q a/b/c/new").says_once("made the repository " + box.path("a/b/c/new/.git")));
  CHECK(mentions(box.sbx({"audit", "show", "last", "--json"}).out, "repository-created"));
  CHECK(box.inside("echo 'gitdir: /nowhere' >a/b/.git").says_once(box.path("a/b/.git")));
  CHECK(box.inside("echo true >vendor/old/.git/hooks/pre-commit").says_once("hooks/pre-commit"));
  CHECK(box.inside(
               "mkdir -p .git/modules/m; cd .git/modules/m; touch HEAD; git config -f config core.pager cat")
            .says_once("core.pager"));
}

PROMISE(sandboxes, "a change to git's hooks or config that cannot be prevented is reported") {
  box.repository();
  box.warm_up();
  const Result hook = box.inside("echo true >.git/hooks/pre-commit");
  CHECK((!box.has(".git/hooks/pre-commit") || hook.says_once(".git/hooks changed")));
  const Result setting = box.inside("git config core.pager cat");
  CHECK((!mentions(box.read(".git/config"), "pager") || setting.says_once("core.pager")));
}

PROMISE(sandboxes, "git works beside a denied .env") {
  box.write(".env.example", "TOKEN=\n");
  box.write(".gitignore", ".env\n");
  box.repository();
  box.plant(".env");
  box.accept_path_gaps("[filesystem]\ndeny = ['.env']");
  box.prints("git status --short; git diff; cat .env.example", "TOKEN=");
  box.allows("echo more >>README; git stash -q; git stash pop -q");
  box.hides("cat .env");
  box.write(".gitignore", "");
  box.allows("git status; git diff; git stash -q");
  CHECK(box.read(".env") == canary + "\n");
}

}  // namespace
}  // namespace sbx::test
