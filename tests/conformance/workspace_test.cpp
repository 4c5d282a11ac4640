#include <csignal>

#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

PROMISE(sandboxes, "the workspace is writable at its own path") {
  box.prints("pwd -P", box.workspace);
  box.allows("mkdir -p a/b; echo made >a/b/file; chmod 755 a/b/file; ln -s a link; mkfifo fifo");
  CHECK(box.read("a/b/file") == "made\n");
  CHECK(box.outside("test -O a/b/file -a -G a/b/file").ok());
  CHECK(box.record()["workspace"] == box.workspace);
  box.allows("rm -r a link fifo");
}

PROMISE(sandboxes, "rename and link work between directories of the workspace") {
  box.write("a/file", "text");
  box.write("a/directory/file", "text");
  box.allows("mkdir b; " + python("os.link('a/file', 'b/link'); os.rename('a/file', 'b/file')\n"
                                  "os.rename('a/directory', 'b/directory')"),
             exactly_unless("rename"));
}

PROMISE(sandboxes, "rename works into a directory that holds a protected path") {
  box.repository();
  box.allows(python("os.rename('README', '.git/README')"),
             box.backend.name == "landlock" ? unless("rename") : exactly_unless("pinned-rename"));
}

PROMISE(sandboxes, "the workspace is the enclosing work tree or else the current directory") {
  box.plant("top");
  const std::string deep = box.enter("src/deep");
  box.hides("cat ../../top");
  box.repository();
  box.prints("cat ../../top; touch ../../new", canary);
  CHECK(box.has("new"));
  CHECK(box.record()["workspace"] == box.workspace);
  CHECK(box.record()["cwd"] == deep);
}

PROMISE(sandboxes, "--workspace picks the project and -C where to start") {
  box.write("sub/file", "text");
  box.plant("../other/notes");
  box.enter(box.other);
  box.flags = {"--workspace", box.workspace, "-C", box.path("sub")};
  box.prints("pwd -P; touch ../new", box.path("sub"));
  CHECK(box.has("new"));
  box.hides("cat " + box.other + "/notes");
}

PROMISE(sandboxes, "a workspace under home shows nothing else of home") {
  box.plant("../home/code/neighbour/notes");
  box.enter("../home/code/app");
  box.allows("touch made");
  CHECK(box.has("../home/code/app/made"));
  box.hides("cat ../neighbour/notes");
}

PROMISE(sandboxes, "a workspace reached through a symbolic link works") {
  box.set_up("ln -s project ../shortcut");
  box.launch.environment["PWD"] = box.enter("../shortcut");
  box.allows("touch made \"$PWD/too\"");
  CHECK(box.has("made"));
  CHECK(box.has("too"));
}

PROMISE(sandboxes, "run and policy and audit work whatever the project is called") {
  box.accept_path_gaps("[filesystem]\ndeny = ['$WORKSPACE/secret', '*.key']");
  for (const std::string name : {"Stažené", "a..b", "it's [x] *", "bad\xff\xfe", "new\nline", "a,b:c\\d"}) {
    box.repository(name);
    box.plant(name + "/secret");
    box.plant(name + "/a.key");
    const std::string directory = box.enter(name);
    const bool is_beyond_helper =
        box.backend.is_container()
            ? name.starts_with("bad")
            : box.backend.name == "firejail" && name != "Stažené" && !name.starts_with("bad");
    if (is_beyond_helper) {
      const Result refused = box.run({"true"});
      CHECK(refused.code == 125);
      CHECK(refused.says_once("cannot be given the path"));
      continue;
    }
    box.prints("git commit -q --allow-empty -m more; pwd -P", directory);
    box.hides("cat secret a.key");
    CHECK(box.audit().at(0)["id"] == box.record()["id"]);
  }
}

PROMISE(sandboxes, "home and system directories never become the workspace unasked") {
  box.plant("../home/.ssh/id_test");
  for (const std::string& directory :
       Strings{"/", box.root, box.home, box.home + "/.ssh", box.home + "/.config", "/etc", "/usr/share",
               "/tmp", "/var/tmp"}) {
    if (contains(box.backend_flags, "/usr") && directory == "/usr/share") continue;
    box.enter(directory);
    box.warm_up();
    const Result result = box.inside("test . -ef \"$HOME\"");
    CHECK(result.ok());
    CHECK(result.says_once("home"));
    box.hides("cat " + box.home + "/.ssh/id_test");
  }
}

PROMISE(sandboxes, "started in home the command neither reads nor writes it") {
  box.plant("../home/.netrc");
  box.enter(box.home);
  box.hides("cat .netrc " + box.home + "/.netrc");
  box.keeps("../home/new", "touch new");
}

PROMISE(sandboxes, "home is not the workspace even as a work tree") {
  box.repository(box.home);
  box.plant("../home/.netrc");
  box.enter("../home/notes");
  box.hides("cat " + box.home + "/.netrc");
  box.keeps("../home/.profile", "touch " + box.home + "/.profile");
}

PROMISE(sandboxes, "a read-only workspace can be read but not written") {
  box.policy("[filesystem]\nworkspace = 'read'");
  box.write("file", "text");
  box.prints("cat file", "text");
  box.keeps(".", "touch new");
  box.keeps("file", "rm file");
}

PROMISE(sandboxes_of_root, "started by root in another user's workspace the command runs as that user") {
  box.repository();
  box.plant("../other/notes");
  for (const User& owner : {ordinary_user(), user_without_account()}) {
    const std::string ids = cat(owner.uid, ':', owner.gid);
    box.set_up(cat("rm -f made; chmod 755 .. ../home; chown -R ", ids, " ."));
    box.prints("echo $(id -u):$(id -g)", ids);
    box.denies("id -G | grep -qw 0");
    box.allows("touch made \"$HOME/cache\"; mktemp; git add made; git commit -q --allow-empty -m made");
    CHECK(trim(box.outside("stat -c %u:%g made").out) == ids);
    CHECK(box.outside("find . -uid 0").out.empty());
    box.hides("cat ../other/notes");
  }
}

PROMISE(sandboxes_of_root, "root may be started where the workspace's owner could not get to") {
  box.set_up(cat("chmod 700 .. ../home; chown ", ordinary_user().uid, " ."));
  const Result result = box.run({"sh", "-c", "touch made \"$HOME/cache\""});
  // Only a backend that mounts as root can lead the owner past root's directories.
  const bool refused = box.backend.name != "native" && result.code == 125;
  CHECK((refused ? result.says_once(box.workspace) : result.ok()));
  CHECK(box.has("made") != refused);
}

PROMISE(every_backend, "nothing is left in the project during a run or after it or after a kill") {
  box.repository();
  box.set_up("rm -r .git/hooks");
  box.accept_path_gaps("[filesystem]\nprotect = ['absent', 'no/such/file']\ndeny = ['.env']");
  const std::string before = box.snapshot(".");
  box.warm_up();
  CHECK(box.snapshot(".") == before);

  Process running = box.start("echo ready; exec sleep 60");
  running.await("ready");
  CHECK(box.snapshot(".") == before);
  running.signal(SIGKILL);
  running.finish();
  CHECK(box.snapshot(".") == before);
}

}  // namespace
}  // namespace sbx::test
