#include "tests/conformance/promise.hpp"
#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

PROMISE(sandboxes, "a file moved into a private directory gets a line too") {
  box.warm_up();
  for (const std::string& directory : {std::string("/tmp"), box.home, std::string("..")}) {
    box.write("parcel-7c1", "");
    const Result result = box.run({"mv", "parcel-7c1", directory});
    box.judge(result.ok() && result.says_once("parcel-7c1"), "names what went to " + directory,
              unless(directory == "/tmp" || box.declares("tmp") ? "tmp" : "var-tmp"));
  }
  CHECK(box.run({"ls", "-d", "/tmp", ".."}).messages().empty());
}

PROMISE(sandboxes, "a hint never suggests opening all that lies around the workspace") {
  box.warm_up();
  CHECK(box.run({"cat", "../absent"}).messages().empty());
}

PROMISE(sandboxes, "process substitution and a missing interpreter are explained") {
  box.warm_up();
  CHECK(box.exec({"bash", "-c", box.command_line({"cat"}) + " <(echo a)"}).says_once("descriptors"));
  box.write("script", "#!/no/such/shell\n", 0755);
  CHECK(box.run({"./script"}).says_once("interpreter"));
}

PROMISE(sandboxes, "a project entered through a link keeps that name") {
  box.write("file", "content");
  box.set_up("ln -s project ../link");
  CHECK(box.outside("cd ../link; " + box.command_line({"sh", "-c", "cat $PWD/file; basename $PWD"})).out ==
        "contentlink\n");
}

PROMISE(sandboxes, "a command in a git hook sees the index that is being committed") {
  box.repository();
  box.set_up("echo 1 >tracked; git add tracked; git commit -qm tracked; echo 2 >tracked");
  box.program(".git/hooks/pre-commit",
              box.command_line({"sh", "-c", "git diff --cached --name-only >staged"}));
  box.set_up("git commit -qam change");
  CHECK(box.read("staged") == "tracked\n");
}

PROMISE(sandboxes, "a profile's restriction holds or is named at every run") {
  box.plant(".env");
  box.flags = {"--profile", "agent"};
  box.warm_up();
  const Result result = box.run({"cat", ".env"});
  CHECK((mentions(result.out, canary) ? result.says_once("does not enforce") : !result.ok()));
}

PROMISE(sandboxes, "a rule for what the sandbox itself provides is refused") {
  for (const char* path : {"/proc/cpuinfo", "/dev/urandom"}) {
    box.flags = {"--deny", path};
    CHECK(box.run({"true"}).code == 125);
  }
}

PROMISE(native_user, "no hint advises a flag for sbx's own files") {
  box.warm_up();
  CHECK(box.run({"cat", box.state + "/audit.db"}).says_once("no flag opens"));
}

PROMISE(every_backend, "wrong usage leaves no earlier report in place") {
  box.warm_up();
  box.flags = {"--no-such-option"};
  CHECK(box.run({"true"}).code == 125);
  CHECK(box.record()["outcome"] == "failed");
}

PROMISE(built_in_sandboxes,
        "a write that only looks as if it reached the host is named and a tool's own is not") {
  box.write("../home/.config/editor/settings", "");
  box.write("../home/.bashrc", "");
  box.enter("../home/src/app");
  box.warm_up();
  const auto script = [&box](std::string_view text) {
    return box.run({box.program("../home/src/app/job", text)});
  };
  for (int round = 0; round < 2; ++round) {
    CHECK(script("touch notes; mkdir -p ../archive; mv notes ../archive").says_once("archive/notes went to"));
    CHECK(box.has_attention("private-write"));
  }
  CHECK(script("mkdir -p ~/.config/editor; touch ~/.config/editor/new").says_once("editor/new"));
  CHECK(
      script("cd; mkdir -p .local/include/x; touch .local/include/x/a.h").says_once(".local/include/x/a.h"));
  CHECK(script("echo >>~/.bashrc").says_once(".bashrc"));
  CHECK(script("mktemp; mkdir -p ~/.cache/a ~/.config/a ~/.a; touch ~/.cache/a/b ~/.config/a/b ~/.a/b")
            .messages()
            .empty());
}

PROMISE(self_made_sandboxes,
        "a lookup with the network off fails at once and is named while the command runs") {
  box.warm_up();
  // A container with no interface but the loopback is not asked for the addresses of one family.
  const char* database = std::getenv("SBX_TEST_IN_DOCKER") != nullptr ? "hosts" : "ahostsv4";
  box.program("job", cat("! getent ", database, " registry.test; getent ", database,
                         " localhost; getent ahosts $(uname -n)"));
  const Result result = box.run({"./job", "http://registry.test:4873/"});
  CHECK(result.ok());
  CHECK(result.says_once("--allow-host registry.test:4873"));
  CHECK(box.has_attention("blocked-host"));
  CHECK(mentions(box.sbx({"why"}).out, "--allow-host registry.test:4873"));
}

PROMISE(built_in_sandboxes, "a client that finds no route or no server of the host is told why") {
  const Servers servers(box);
  box.warm_up();
  const auto download = [&box](const std::string& host) {
    return box.run({"curl", "-s", cat("http://", host, "/hello")});
  };
  CHECK(download("localhost:" + servers.http).says_once("--allow-host localhost:" + servers.http));
  CHECK(download("api.test").says_once("--allow-host api.test"));
}

PROMISE(built_in_sandboxes, "a nested program's failure at a path is explained") {
  box.repository();
  box.write("../home/.local/bin/tool", "");
  box.program("../other/helper", "true");
  box.warm_up();
  const auto script = [&box](const std::string& text) { return box.run({box.program("job", text)}); };
  CHECK(script("echo true >.git/hooks/pre-push").says_once("--write " + box.path(".git/hooks")));
  CHECK(script("cp README ~/.local/bin/new").says_once("--write " + box.home + "/.local/bin"));
  CHECK(script("cat ../other/helper").says_once("--read " + box.path("../other/helper")));
  CHECK(script("../other/helper || true").says_once("--read " + box.path("../other/helper")));
  CHECK(script("cat README .git/config /etc/passwd absent").messages().empty());
}

PROMISE(native_user, "a refused namespace and a killed daemon and an unpublished server are named") {
  box.warm_up();
  CHECK(box.inside("unshare -U true || true").says_once("--user-namespaces"));
  CHECK(box.inside("sleep 60 & until grep -q sleep /proc/$!/comm; do :; done").says_once("killed sleep"));
  CHECK(box.inside("sleep 0 & wait").messages().empty());
  box.launch.terminal = true;
  Process server =
      box.start(python("import socket; server = socket.create_server(('127.0.0.1', 3000)); input()"));
  server.await("--publish 3000");
  server.send("\n");
  CHECK(server.finish().ok());
  box.launch.terminal = false;
  box.flags = {"--user-namespaces"};
  box.allows("unshare -U true");
}

PROMISE(native_user, "--explain sees a miss in a cache and why repeats the options") {
  box.write("../home/.cache/tool/index/a", "");
  box.flags = {"--timeout", "5m", "-e", "STAGE=" + canary};
  box.inside("mkdir -p ~/.cache/tool/index; cat ~/.cache/tool/index/a");
  CHECK(mentions(box.sbx({"why"}).out, "--env STAGE=... --timeout 5m"));
  box.flags = {"--explain"};
  CHECK(mentions(box.inside("cat ~/.cache/tool/index/a").err, "--overlay " + box.home + "/.cache/tool\n"));
  CHECK_FALSE(mentions(box.inside("cat ~/.cache/tool/index/a || true").err, "denied no"));
  CHECK_FALSE(mentions(box.inside("unshare -U true").err, "denied no"));
}

}  // namespace
}  // namespace sbx::test
