#include "tests/conformance/promise.hpp"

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

}  // namespace
}  // namespace sbx::test
