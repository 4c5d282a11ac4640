// Promises that older kernels keep by other means than Landlock. They are part of the conformance suite.

#include "tests/conformance/hosts.hpp"
#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

Subjects landlock_users() {
  Subjects subjects = sandboxes();
  std::erase_if(subjects, [](const Subject& one) {
    return one.backend.name != "native" && one.backend.name != "landlock";
  });
  return subjects;
}

// A script in which ACTION has a Unix socket `s`, and the address `a` of PATH.
std::string with_socket(const std::string& path, std::string_view action) {
  return python(cat("from _socket import *\ns = socket(AF_UNIX); a = '", path, "'\n", action));
}

// It runs outside the sandbox.
struct SocketServer : Process {
  SocketServer(const Box& box, const std::string& path)
      : Process({"sh", "-c", with_socket(path, "s.bind(a); s.listen(); print('ready'); input()")},
                box.launch) {
    await("ready");
  }
};

PROMISE(landlock_users, "the gaps that depend on the kernel are declared exactly where it lacks the means") {
  box.warm_up();
  const long abi = kernel_landlock_abi();
  CHECK(box.declares("signals") == (box.backend.name == "landlock" && abi < 6));
  CHECK(box.declares("unix-datagrams") == (box.backend.name == "landlock" && abi < 9));
  if (box.backend.name == "native") CHECK(box.declares("host-sockets") == (abi < 9));
  CHECK_FALSE(box.declares("exec-trace"));
}

PROMISE(landlock_users, "a file that may only be read cannot be emptied") {
  box.flags = {"--read", box.other};
  const std::string file = box.plant("../other/notes");
  box.prints("cat " + file, canary);
  // Access mode 3 asks for neither reading nor writing. 437 is openat2, on every architecture.
  for (const char* attempt :
       {"os.truncate(f, 0)", "os.open(f, os.O_RDONLY | os.O_TRUNC)", "os.open(f, 3 | os.O_TRUNC)",
        "from ctypes import *; CDLL(None).syscall(437, -100, f, (c_uint64 * 3)(os.O_TRUNC), c_size_t(24))"}) {
    box.plant(file);
    box.keeps(file, python(cat("f = b'", file, "'\n", attempt)));
  }
  box.prints("echo old >own; : >own; wc -c <own", "0");
}

PROMISE(landlock_users, "kill 0 does not reach the calling script with or without a terminal") {
  const Strings probe{"sh", "-c", "trap '' USR1; kill -USR1 0; echo tried"};
  const auto reached = [&](const std::string& command) {
    const Result result = box.outside("trap 'echo reached' USR1; " + command + "; true");
    CHECK(mentions(result.out, "tried"));
    return mentions(result.out, "reached");
  };
  for (const bool terminal : {false, true}) {
    box.launch.terminal = terminal;
    CHECK_FALSE(reached(box.command_line(probe)));
    CHECK(reached("sh -c " + sh_word(probe[2])));
  }
}

PROMISE(landlock_users, "a host socket that listens in the workspace is out of reach") {
  const SocketServer server(box, box.path("socket"));
  box.denies(with_socket(box.path("socket"), "s.connect(a)"));
}

PROMISE(landlock_users,
        "a host socket under --read is reached only if opened during a run that has the gap") {
  box.flags = {"--read", box.other};
  const std::string early = box.other + "/early", late = box.other + "/late";
  const SocketServer early_server(box, early);
  box.denies(with_socket(early, "s.connect(a)"));

  const std::string connect = with_socket(late, "s.connect(a)");
  Process running = box.start("echo ready; read line; " + connect);
  running.await("ready");
  const SocketServer late_server(box, late);
  running.send("go\n");
  box.judge(!running.finish().ok(), "stops " + connect, exactly_unless("host-sockets"));
  CHECK(box.outside(connect).ok());
}

}  // namespace
}  // namespace sbx::test
