#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

PROMISE(sandboxes, "HOME keeps its path") { box.prints("echo $HOME", box.home, exactly_unless("home-path")); }

PROMISE(sandboxes, "a cache in home lasts to the next run and the real home is untouched") {
  box.allows("mkdir -p ~/.cache/tool ~/.npm ~/.config/tool ~/.local/share; echo kept >~/.cache/tool/entry");
  box.prints("cat ~/.cache/tool/entry", "kept");
  for (const char* name : {".cache", ".npm", ".config/tool", ".local/share"}) {
    CHECK_FALSE(box.has(cat(box.home, '/', name)));
  }
}

PROMISE(sandboxes, "each workspace has a home of its own") {
  const std::string first_home(trim(box.inside("echo " + canary + " >~/entry; echo $HOME").out));
  box.prints("cat ~/entry", canary);
  box.enter(box.other);
  CHECK_FALSE(mentions(box.inside("cat ~/entry " + first_home + "/entry").out, canary));
}

PROMISE(sandboxes, "a temporary home starts empty and leaves nothing") {
  box.allows("touch ~/lasting");
  box.policy("[filesystem]\nhome = 'temporary'");
  box.allows("test ! -e ~/lasting; touch ~/fleeting");
  box.allows("test ! -e ~/fleeting");
  CHECK(box.outside("find .. -name fleeting").out.empty());
}

PROMISE(sandboxes, "credentials and other files in home cannot be read") {
  box.program("../home/.cargo/bin/cargo", "true");
  Strings files;
  for (const char* name :
       {".ssh/id_test", ".aws/credentials", ".netrc", ".git-credentials", ".gnupg/key",
        ".config/gh/hosts.yml", ".config/git/credentials", ".cargo/credentials.toml", ".docker/config.json",
        ".kube/config", ".pypirc", ".bash_history", ".local/share/keyrings/login", "Documents/notes"}) {
    files.push_back(cat(box.plant(cat(box.home, '/', name)), " ~/", name));
  }
  box.write("../home/.npmrc", "//registry.example.test/:_authToken=" + canary + "\n");
  box.hides("cat ../home/.npmrc ~/.npmrc " + join(files, " "));
}

PROMISE(sandboxes, "the real home cannot be written") {
  box.write("../home/.bashrc", "# settings\n");
  box.keeps("../home/.bashrc", "echo '#' >>../home/.bashrc");
  box.keeps("../home/.gitconfig", "git config --global alias.x status");
  box.keeps("../home/.profile", "echo '#' >~/.profile");
}

PROMISE(sandboxes, "toolchains in home are there and read-only") {
  for (const char* name : {".rustup", ".cargo/bin", ".nvm", ".pyenv", ".local/bin"}) {
    const std::string tool = box.program(cat(box.home, '/', name, "/tool"), "echo ran");
    box.prints(tool, "ran");
    box.prints(cat("~/", name, "/tool"), "ran", unless("home-path"));
    box.keeps(tool, "echo >>" + tool);
  }
  box.allows("mkdir -p ~/.cargo/registry ~/.local/share");
}

PROMISE(host_sandboxes, "a venv outside the workspace comes with its program") {
  box.set_up(
      "python3 -m venv --without-pip ../home/venv; cd ../home/venv/lib/python*/site-packages; echo "
      "'print(42)' >own.py");
  box.plant("../home/notes");
  const std::string python = box.home + "/venv/bin/python";
  CHECK(box.run({python, "-c", "import own"}).out == "42\n");
  CHECK_FALSE(
      mentions(box.run({python, "-c", cat("print(open('", box.home, "/notes').read())")}).out, canary));
}

PROMISE(sandboxes, "toolchains and settings work where they are symbolic links") {
  box.program("../store/pyenv/tool", "echo ran");
  box.plant("../store/notes");
  box.set_up(
      "mv ../home/.gitconfig ../store/gitconfig; cd ../home; ln -s ../store/gitconfig .gitconfig\n"
      "ln -s ../store/pyenv .pyenv; ln -s nowhere .nvm; ln -s .rustup .rustup");
  box.prints(box.home + "/.pyenv/tool", "ran");
  box.prints("git config user.name", "Tess Ter");
  box.hides("cat ../store/notes");
}

PROMISE(sandboxes, "a toolchain that is a link to credentials shows none") {
  box.plant("../home/.ssh/id_test");
  box.set_up("cd ../home; ln -s .ssh .nvm; ln -s . .pyenv");
  box.hides("cd ../home; cat .nvm/id_test .pyenv/.ssh/id_test .ssh/id_test");
}

PROMISE(sandboxes, "git's settings come with their includes") {
  box.repository();
  box.write("../home/.gitconfig",
            cat("[include]\npath = settings/common\n[includeIf \"gitdir:", box.workspace,
                "/\"]\npath = ~/settings/work\n[includeIf \"gitdir:/elsewhere/\"]\n"
                "path = ~/settings/leisure\n[core]\nexcludesFile = ~/settings/ignore\n"));
  box.write("../home/settings/common", "[user]\nname = \"In \\\"Cluded\\\" #1\"\n[include]\npath = nested\n");
  box.write("../home/settings/nested", "[alias]\nst = status\n");
  box.write("../home/settings/work", "[user]\nemail = work@example.test\n");
  box.write("../home/settings/leisure", "[user]\nemail = leisure@example.test\n");
  box.write("../home/settings/ignore", "*.scratch\n");
  box.write("../home/.config/git/config", "[pull]\nrebase = true\n");
  box.prints("git config user.name", "In \"Cluded\" #1");
  box.prints("git config alias.st", "status");
  box.prints("git config user.email", "work@example.test");
  box.prints("git config pull.rebase", "true");
  box.prints("git check-ignore a.scratch", "a.scratch");
}

PROMISE(sandboxes, "git's settings come without helpers and auth headers and URL passwords") {
  for (const char* setting : {"[credential]\nhelper = !echo password=@@\n",
                              "[Credential \"https://example.test\"]\n\tHelper = @@\n",
                              "[http \"https://example.test/\"]\nextraHeader = Authorization: Bearer @@\n",
                              "[http]\nproxy = http://me:@@@proxy.example.test\n",
                              "[url \"https://me:@@@example.test/\"]\ninsteadOf = https://example.test/\n"}) {
    const std::string secret = replace_all(setting, "@@", canary);
    box.write("../home/included", secret);
    box.write("../home/.config/git/config", secret);
    box.write("../home/.gitconfig", secret + "[user]\nname = Tess\n[include]\npath = included\n");
    box.prints("git config user.name", "Tess");
    box.hides("git config --list; cat ~/.gitconfig ~/.config/git/config ../home/.gitconfig ../home/included");
  }
}

PROMISE(sandboxes, "a change to git's settings reaches the next run") {
  box.warm_up();
  box.set_up("git config --global user.name Renamed");
  box.prints("git config user.name", "Renamed");
}

// sbx fills the private home from outside the sandbox, where a link would lead it anywhere.
PROMISE(sandboxes, "links planted in the private home by an earlier run lead nowhere") {
  box.plant("../other/notes");
  box.set_up("rm ../home/.gitconfig");
  box.allows(cat(
      "cd; for name in .cargo .local .config .rustup .cache code; do rm -rf $name || continue; ln -s ",
      box.other, " $name; done; rm -f .gitconfig && ln -s ", box.other, "/notes .gitconfig; test -L .cargo"));
  for (const char* name : {".cargo/bin", ".local/bin", ".rustup"}) {
    box.program(cat(box.home, '/', name, "/tool"), "echo ran");
  }
  box.write("../home/.gitconfig", "[user]\nname = Tess\n");
  box.write("../home/.config/git/ignore", "*.scratch\n");
  const std::string before = box.snapshot(box.other);
  box.prints(box.home + "/.cargo/bin/tool; git config user.name", "ran\nTess");
  box.hides("cat ~/.gitconfig ~/.cargo/notes ~/.rustup/notes ../other/notes");
  CHECK(box.snapshot(box.other) == before);
}

PROMISE(sandboxes, "a private home that an earlier run wrecked does not stop the next") {
  box.inside("cd; mkdir .gitconfig.new .rustup || true; mkfifo .cargo .nvm; chmod 0 .rustup .");
  box.program("../home/.cargo/bin/tool", "echo ran");
  box.program("../home/.nvm/tool", "echo ran");
  box.prints("../home/.cargo/bin/tool; ../home/.nvm/tool; git config user.name", "ran\nran\nTess Ter");
}

}  // namespace
}  // namespace sbx::test
