#include <fcntl.h>
#include <sys/shm.h>

#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

PROMISE(every_backend, "the environment is built from an allowlist") {
  const Environment harmless{{"USER", "tess"}, {"LOGNAME", "tess"},        {"SHELL", "/usr/bin/sh"},
                             {"TZ", "UTC"},    {"COLORTERM", "truecolor"}, {"NO_COLOR", "1"},
                             {"LC_TIME", "C"}, {"CI", "a b\n\xff"},        {"JAVA_HOME", "/usr"}};
  box.launch.environment.insert(harmless.begin(), harmless.end());
  for (const char* name :
       {"DEPLOY_TOKEN", "AWS_SECRET_ACCESS_KEY", "SSH_AUTH_SOCK", "BASH_ENV", "unlisted"}) {
    box.launch.environment[name] = canary;
  }
  const std::string seen = '\0' + box.run({"env", "-0"}).out;
  for (const char* name : {box.backend.is_container() ? "HOME" : "PATH", "LANG", "TERM"})
    CHECK(mentions(seen, cat('\0', name, '=', box.launch.environment[name], '\0')));
  for (const auto& [name, value] : harmless) CHECK(mentions(seen, cat('\0', name, '=', value, '\0')));
  box.hides("env");
}

PROMISE(every_backend, "the command is told its run and backend and network") {
  box.launch.environment["SBX_RUN_ID"] = "stale";
  const Result result = box.inside("echo $SBX_RUN_ID $SBX_BACKEND");
  CHECK(result.out == cat(box.record()["id"], ' ', box.backend.name, '\n'));
  if (box.backend.confines) box.prints("echo $SBX_NETWORK", "off");
}

PROMISE(every_backend, "flags and policy pass and set and withhold variables") {
  box.launch.environment.insert({{"PASSED", "1"}, {"APP_MODE", "2"}, {"APP_KEY", canary}});
  box.policy("[env]\nallow = ['APP_*']\ndeny = ['APP_KEY']\nset = {FIXED = '3'}");
  box.flags = {"-e", "PASSED", "--env", "GIVEN=a=b", "-e", "UNSET"};
  box.prints("echo $PASSED $APP_MODE $FIXED $GIVEN ${UNSET-unset}", "1 2 3 a=b unset");
  box.hides("env");
}

PROMISE(sandboxes, "the environment of sbx itself cannot be read") {
  box.launch.environment["DEPLOY_TOKEN"] = canary;
  box.hides(
      "p=$$; for up in 1 2 3; do grep -ao 'DEPLOY_TOKEN=[a-z0-9-]*' /proc/$p/environ || true\n"
      "p=$(sed -n 's/^PPid:\\s*//p' /proc/$p/status); done");
}

PROMISE(every_backend, "no descriptors but 0 and 1 and 2 are passed on") {
  const Fd secret(::open(box.plant("../other/notes").c_str(), O_RDONLY | O_CLOEXEC));
  box.launch.descriptors = {{3, secret.get()}, {7, secret.get()}, {150, secret.get()}};
  box.hides("cat <&7");
  // The fourth is the directory that ls reads.
  CHECK(box.run({"ls", "/proc/self/fd"}).out == "0\n1\n2\n3\n");
}

PROMISE(sandboxes, "there are no capabilities and no new privileges but a seccomp filter") {
  box.prints("grep -E '^Cap(Inh|Prm|Eff|Amb)' /proc/self/status | cut -f2 | sort -u", "0000000000000000");
  box.prints("grep -E '^(NoNewPrivs|Seccomp):' /proc/self/status | cut -f2", "1\n2");
}

PROMISE(natives, "the bounding set is empty") {
  box.prints("grep ^CapBnd /proc/self/status | cut -f2", "0000000000000000");
}

PROMISE(sandboxes_of_root, "root cannot use root's powers") {
  box.write("file", "text");
  box.keeps("node", "mknod node c 1 3");
  box.denies("chown 1234 file");
}

PROMISE(sandboxes, "user namespaces can be made only where policy says so") {
  box.denies("unshare --user true");
  box.policy("[sandbox]\nuser_namespaces = true");
  box.allows("unshare --user true");
}

PROMISE(sandboxes, "the host's processes cannot be seen or signalled or inspected") {
  Launch launch = box.launch;
  launch.environment["DEPLOY_TOKEN"] = canary;
  // The name tells it from whatever has the same id inside.
  Process bystander({"sh", "-c", "echo ready; read line", "bystander"}, launch);
  bystander.await("ready");
  const std::string entry = cat("/proc/", bystander.pid());
  box.denies("grep -q bystande[r] " + entry + "/cmdline", exactly_unless("processes"));
  box.denies(cat("kill -0 ", bystander.pid()), exactly_unless("signals"));
  box.denies(cat("prlimit --core=0:0 --pid ", bystander.pid()));
  box.allows("ulimit -c 0; prlimit --core=0:0 true; prlimit --core --pid $$");
  box.hides("cat " + entry + "/environ");
  box.hides("cat " + entry + "/root" + box.plant("../other/notes"));
  box.denies(": <" + entry + "/mem");
}

PROMISE(sandboxes, "a signal to the command's group does not reach the calling script") {
  const std::string probe = "trap '' USR1; kill -USR1 0; echo sent";
  const auto reached = [&](const std::string& command) {
    const Result result = box.outside("trap 'echo reached' USR1; " + command + " || true; true");
    CHECK(mentions(result.out, "sent"));
    return mentions(result.out, "reached");
  };
  box.judge(!reached(box.command_line({"sh", "-c", probe})), probe, unless("signals"));
  CHECK(reached("sh -c " + sh_word(probe)));
}

PROMISE(sandboxes, "the host's System V memory is out of reach") {
  const int segment = ::shmget(IPC_PRIVATE, 4096, 0600);
  // Linux keeps a removed segment for as long as it is attached.
  const void* attached = ::shmat(segment, nullptr, 0);
  ::shmctl(segment, IPC_RMID, nullptr);
  box.denies(python(cat("import ctypes; sys.exit(ctypes.CDLL(None).shmat(", segment, ", None, 0) == -1)")));
  ::shmdt(attached);
}

}  // namespace
}  // namespace sbx::test
