#include <sys/syscall.h>

#include <csignal>

#include "tests/conformance/hosts.hpp"
#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

const std::map<std::string, std::string> helpers{
    {"bubblewrap", "bwrap"}, {"firejail", "firejail"}, {"docker", "docker"}, {"podman", "podman"}};

Record diagnosis_of(const Record& doctor, std::string_view backend) {
  const Strings names = doctor.texts("backends", "name");
  return doctor.items("backends").at(std::ranges::find(names, backend) - names.begin());
}

void check_unusable(const Box& box, const std::string& backend, std::string_view cause) {
  const Result named = box.sbx({"run", "--backend", backend, "--", "touch", "ran"});
  CHECK(named.code == 125);
  CHECK(named.says_once(backend));
  CHECK_FALSE(box.has("ran"));

  const Record diagnosis = diagnosis_of(Record(box.sbx({"doctor", "--json"}).out), backend);
  CHECK(diagnosis["works"] == "false");
  CHECK(mentions(to_lower(diagnosis["problem"]), cause));
  CHECK_FALSE(contains(Strings{"", "null"}, diagnosis["cure"]));
  CHECK(mentions(box.sbx({"doctor"}).out, diagnosis["cure"].substr(0, 20)));
}

void check_served_by(Box& box, const std::string& backend) {
  box.plant("../other/notes");
  box.flags = {"--require"};
  box.prints("echo once >>count; echo $SBX_BACKEND", backend);
  CHECK(box.read("count") == "once\n");
  box.hides("cat ../other/notes");
  CHECK(box.record()["backend"] == backend);
  const Result doctor = box.sbx({"doctor", "--json"});
  CHECK(doctor.ok());
  CHECK(Record(doctor.out)["ok"] == "true");
  CHECK(Record(doctor.out)["auto"] == backend);
}

void have_nothing_usable() {
  refuse_namespaces();
  remove_landlock();
}

PROMISE(automatic_choice, "auto picks native where it works") { check_served_by(box, "native"); }

PROMISE(automatic_choice, "where namespaces are refused landlock serves") {
  box.launch.prepare = refuse_namespaces;
  check_served_by(box, "landlock");
  check_unusable(box, "native", "namespace");
}

PROMISE(automatic_choice, "where a namespace is made but mounts are refused landlock serves") {
  box.launch.prepare = refuse_mounts;
  check_served_by(box, "landlock");
  check_unusable(box, "native", "mount");
}

PROMISE(automatic_choice, "where /proc cannot be mounted landlock serves") {
  box.launch.prepare = cover_part_of_proc;
  check_served_by(box, "landlock");
  check_unusable(box, "native", "/proc");
}

PROMISE(choice_in_docker, "in a default Docker container landlock serves") {
  check_served_by(box, "landlock");
  check_unusable(box, "native", "namespace");
}

PROMISE(automatic_choice, "without Landlock native serves and declares the gap") {
  box.launch.prepare = remove_landlock;
  check_served_by(box, "native");
  CHECK(box.declares("landlock"));
  check_unusable(box, "landlock", "landlock");
}

PROMISE(automatic_choice, "with nothing usable --require refuses and doctor says no") {
  box.launch.prepare = have_nothing_usable;
  box.flags = {"--require"};
  const Result result = box.run({"touch", "ran"});
  CHECK(result.code == 125);
  CHECK(result.says_once("doctor"));
  CHECK_FALSE(box.has("ran"));
  CHECK(box.record()["outcome"] == "failed");
  const Result doctor = box.sbx({"doctor", "--json"});
  CHECK(doctor.code == 1);
  CHECK(Record(doctor.out)["ok"] == "false");
}

PROMISE(automatic_choice,
        "with nothing usable the command runs under none with a warning unless its risk is low") {
  box.launch.prepare = have_nothing_usable;
  for (int round = 0; round < 2; ++round) {
    const Result result = box.run({"touch", "ran"});
    CHECK(result.ok());
    CHECK(mentions(join(result.messages(), "\n"), "sandbox"));
    CHECK(box.record()["backend"] == "none");
    CHECK(box.declares("sandbox"));
  }
  CHECK(box.has("ran"));
  CHECK(box.run({"true"}).err.empty());
}

PROMISE(automatic_choice, "auto does not fall back to a backend that cannot enforce what was asked") {
  box.plant("secret");
  box.flags = {"--deny", "secret", "--protect", box.plant("kept")};
  for (const auto host : {refuse_namespaces, have_nothing_usable}) {
    box.launch.prepare = host;
    const Result result = box.run({"cat", "secret"});
    CHECK(result.code == 125);
    CHECK(result.out.empty());
  }
}

PROMISE(host_sandboxes, "if a step of confinement fails the command does not run") {
  for (const long call : {__NR_landlock_add_rule, __NR_landlock_restrict_self, SYS_prctl}) {
    box.launch.prepare = [call] { fail_calls({call}, EPERM); };
    CAPTURE(call);
    CHECK(box.run({"touch", "ran"}).code == 125);
    CHECK_FALSE(box.has("ran"));
  }
}

// A Landlock that takes rules and enforces none is found out only by a real probe.
PROMISE(automatic_choice, "doctor does not believe a backend that confines nothing") {
  box.launch.prepare = [] { fail_calls({__NR_landlock_restrict_self}, 0); };
  CHECK(diagnosis_of(Record(box.sbx({"doctor", "--json"}).out), "landlock")["works"] == "false");
}

PROMISE(automatic_choice, "an engine that hangs can be interrupted, and the attempt is recorded") {
  box.program("../other/bin/docker", cat("touch ", box.other, "/called; exec sleep 60"));
  box.launch.environment["PATH"].insert(0, box.other + "/bin:");
  Process run({"sbx", "run", "--backend", "docker", "--image", "localhost/any", "--", "true"}, box.launch);
  REQUIRE(eventually([&] {
    return box.has("../other/called") &&
           mentions(box.read(cat("/proc/", run.pid(), "/status")), "SigBlk:\tf");
  }));
  run.signal(SIGTERM);
  CHECK(run.finish().code == 125);
  CHECK(mentions(box.audit().at(0)["error"], "interrupted"));
}

PROMISE(automatic_choice, "a helper that a command could have written is never run") {
  for (const auto& helper : helpers) {
    box.program(cat("bin/", helper.second), "touch " + box.other + "/planted-ran");
    box.program(cat("../other/bin/", helper.second), cat("touch ", box.other, "/ran-", helper.second));
  }
  box.policy("[sandbox]\nimage = 'localhost/any'");
  box.write("../other/file", "");
  box.set_up("ln -s ../project/bin ../linked-bin");
  box.set_up("mkdir ../earlier; cp -r bin ../earlier; cd ../earlier; sbx run -- true");
  box.launch.environment["PATH"].insert(0, cat(box.root, "/earlier/bin:", box.workspace,
                                               "/bin:bin:", box.root, "/linked-bin:", box.other, "/bin:"));
  for (const auto& [backend, program] : helpers) {
    CHECK(box.sbx({"run", "--backend", backend, "--", "true"}).code == 125);
    CHECK(box.has("../other/ran-" + program));
  }
  CHECK_FALSE(box.has("../other/planted-ran"));
  box.outside("bwrap");
  CHECK(box.has("../other/planted-ran"));
}

PROMISE(automatic_choice, "a helper's own failure is 125 and not the command's exit code") {
  box.policy("[sandbox]\nimage = 'localhost/any'");
  box.launch.environment["PATH"].insert(0, box.other + "/bin:");
  for (const auto& helper : helpers)
    box.program(cat("../other/bin/", helper.second), "echo 'out of order' >&2; exit 1");
  for (const auto& helper : helpers) {
    check_unusable(box, helper.first, "out of order");
    CHECK(box.audit().at(0)["outcome"] == "failed");
  }
}

// As the real one does when it finds itself in a sandbox, or does not understand a path.
PROMISE(automatic_choice, "a helper that runs the command without a sandbox is found out") {
  box.program("../other/bin/firejail", "while test \"$1\" != --; do shift; done; shift; exec \"$@\"");
  box.launch.environment["PATH"].insert(0, box.other + "/bin:");
  check_unusable(box, "firejail", "namespace");
}

}  // namespace
}  // namespace sbx::test
