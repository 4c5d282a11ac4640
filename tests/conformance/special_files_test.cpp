#include <fcntl.h>
#include <unistd.h>
#include "core/sys/files.hpp"
#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

// Greets whoever connects to one of NAMES.
std::string socket_server(const std::string& names) {
  return python(cat("import select, socket\nservers = [socket.socket(socket.AF_UNIX) for _ in ", names,
                    "]\nfor server, name in zip(servers, ", names,
                    "): server.bind(name); server.listen()\nprint('up')\nwhile True: select.select(servers, "
                    "[], [])[0][0].accept()[0].send(b'",
                    canary, "')"));
}

std::string greeting_of(const std::string& path) {
  return python(cat("import socket\ns = socket.socket(socket.AF_UNIX)\ns.connect('", path,
                    "')\nprint(s.recv(99).decode())"));
}

PROMISE(built_in_sandboxes, "a granted socket answers, and its neighbour stays shut") {
  Process server({"sh", "-c",
                  cat("exec ", socket_server(cat("['", box.other, "/a', '", box.other, "/b', '",
                                                 box.workspace, "/c']")))},
                 box.launch);
  server.await("up");
  box.flags = {"--socket", box.other + "/a", "--socket", "c", "--read", box.other};
  box.prints(greeting_of(box.other + "/a"), canary);
  box.prints(greeting_of("c"), canary);
  box.hides(greeting_of(box.other + "/b"));
  box.flags = {"--socket", box.other + "/a"};
  box.prints(greeting_of(box.other + "/a"), canary);
  box.hides(greeting_of(box.other + "/b"));
}

PROMISE(native_user,
        "a socket that leads out of the sandbox needs approval, and sbx's own is never granted") {
  box.set_up(cat("mkdir -p ", box.state, " ../other/sbx-1"));
  Process server(
      {"sh", "-c",
       cat("exec ", socket_server(cat("['../other/docker.sock', '../other/keys', '../other/sbx-1/x', '",
                                      box.state, "/x']")))},
      box.launch);
  server.await("up");
  box.write("../home/.config/sbx/policy.toml", "");
  box.launch.environment["SSH_AUTH_SOCK"] = box.other + "/keys";
  for (const char* name : {"../other/docker.sock", "../other/keys"}) {
    CHECK(box.sbx({"run", "--socket", name, "--", "true"}).says_once("as good as leaving the sandbox"));
    CHECK(box.sbx({"check", "--socket", name, "-c", "true"}).code == 3);
    CHECK(box.sbx({"run", "--approve", "--socket", name, "--", "true"}).ok());
  }
  for (const std::string& name : {box.state + "/x", box.other + "/sbx-1/x"})
    CHECK(box.sbx({"run", "--approve", "--socket", name, "--", "true"}).says_once("sbx's own"));
  CHECK(box.sbx({"run", "--socket", "../other", "--", "true"}).says_once("is not a socket"));
  CHECK(box.sbx({"run", "--device", "../other/keys", "--", "true"}).says_once("is not a device"));
}

// Opening one of these changes nothing.
Strings harmless_devices() {
  Strings devices{"/dev/fuse", "/dev/net/tun", "/dev/kvm"};
  std::erase_if(devices,
                [](const std::string& path) { return !Fd(::open(path.c_str(), O_RDWR | O_CLOEXEC)); });
  return devices;
}

// Often only root may open them.
Subjects device_users() {
  Subjects subjects = harmless_devices().size() > 1 ? built_in_sandboxes() : Subjects();
  std::erase_if(subjects, [](const Subject& one) { return one.user.uid != ::geteuid(); });
  return subjects;
}

PROMISE(device_users, "a granted device can be used, and no other") {
  const Strings devices = harmless_devices();
  box.denies("true <" + devices[0]);
  box.flags = {"--device", devices[0]};
  box.allows(cat("test -c ", devices[0], "; true <>", devices[0]));
  box.denies("true <" + devices[1]);
}

PROMISE(native_user, "--gpu grants the machine's GPUs, or says that it has none") {
  const bool has_gpu =
      box.outside("ls /dev/nvidia* /dev/kfd /dev/dxg /dev/dri/renderD* 2>/dev/null | grep .").ok();
  const Result planned = box.sbx({"run", "--gpu", "--dry-run", "--json", "--", "true"});
  CHECK((has_gpu ? !Record(planned.out).texts("devices").empty() : planned.says_once("shows no GPU")));
}

}  // namespace
}  // namespace sbx::test
