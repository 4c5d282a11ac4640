#include <csignal>

#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

void use_busybox(Box& box) { box.backend_flags = {"--image", "localhost/sbx-busybox"}; }

std::string containers_left(const Box& box) {
  return box.exec({box.backend.name, "ps", "--all", "--quiet"}).out;
}

PROMISE(containers, "an image without a libc or bash serves with its own system and variables") {
  use_busybox(box);
  box.launch.environment["JAVA_HOME"] = "/usr/lib";
  box.prints("pwd; id -u; touch made; echo $FROM_IMAGE ${JAVA_HOME-unset}; test ! -e /usr/bin/git",
             cat(box.workspace, '\n', box.user.uid, "\nyes unset"));
  CHECK(box.outside("test -O made").ok());
  box.prints(
      "awk '$2 == \"/\" { print substr($4, 1, 2) }' /proc/mounts; grep CapBnd /proc/1/status | cut -f2",
      "ro\n0000000000000000");
  const Result script = box.sbx(Strings{"run", "--backend", box.backend.name} + box.backend_flags +
                                Strings{"-e", "FROM_IMAGE=no", "-c", "echo $FROM_IMAGE"});
  CHECK(script.out == "no\n");
}

PROMISE(containers, "no library of the image is loaded into init") {
  box.write("mark.c", cat("#include <fcntl.h>\n__attribute__((constructor)) void mark(void) { creat(\"",
                          box.workspace, "/loaded\", 0644); }\n"));
  box.set_up(
      cat("mkdir -p image/etc image/bin; cc -shared -fPIC -o image/mark.so mark.c; cp /usr/bin/busybox "
          "image/bin/true\n",
          "echo /mark.so >image/etc/ld.so.preload; tar -C image -cf image.tar .\n", box.backend.name,
          " import --change 'ENV LD_PRELOAD=/mark.so' image.tar localhost/sbx-preload"));
  box.backend_flags = {"--image", "localhost/sbx-preload"};
  CHECK(box.run({"/bin/true"}).ok());
  CHECK_FALSE(box.has("loaded"));
  box.set_up("LD_PRELOAD=$PWD/image/mark.so /bin/true");
  CHECK(box.has("loaded"));
}

PROMISE(containers, "an image's entry point is not run, and Podman makes none of its volumes") {
  box.set_up(cat(
      "mkdir -p image/bin image/data; cp /usr/bin/busybox image/bin/cat; tar -C image -cf image.tar .\n",
      box.backend.name,
      " import --change 'ENTRYPOINT [\"/absent\"]' --change 'VOLUME /data' image.tar localhost/sbx-volume"));
  box.backend_flags = {"--image", "localhost/sbx-volume"};
  const Result mounts = box.run({"/bin/cat", "/proc/mounts"});
  CHECK(mounts.ok());
  if (box.backend.name == "podman") CHECK_FALSE(mentions(mounts.out, " /data "));
}

PROMISE(containers, "no value of a variable reaches the engine") {
  use_busybox(box);
  box.launch.environment["PASSED"] = canary;
  box.flags = {"-e", "PASSED"};
  Process running = box.start("echo $PASSED; read line");
  running.await(canary);
  const std::string described =
      box.exec({box.backend.name, "inspect", std::string(trim(containers_left(box)))}).out;
  CHECK(mentions(described, box.workspace));
  CHECK_FALSE(mentions(described, canary));
  for (const Descendant& process : descendants())
    CHECK_FALSE(mentions(box.read(cat("/proc/", process.pid, "/cmdline")), canary));
  running.send("\n");
  CHECK(running.finish().ok());
}

PROMISE(containers, "the engine gets its settings, and the caller's proxy only to pull") {
  use_busybox(box);
  auto& environment = box.launch.environment;
  for (const char* name : {"DOCKER_PASSWORD", "CONTAINER_REGISTRY_TOKEN"}) environment[name] = canary;
  environment["https_proxy"] = "http://127.0.0.1:1";
  environment["CONTAINERS_CONTROL"] = "seen";
  for (const bool may_pull : {false, true}) {
    box.flags = may_pull ? Strings{"--pull"} : Strings{};
    Process running = box.start("echo ready; read line");
    running.await("ready");
    std::string engines_variables;
    for (const Descendant& process : descendants()) {
      if (mentions(box.read(cat("/proc/", process.pid, "/cmdline")), "--name=sbx-"))
        engines_variables += box.read(cat("/proc/", process.pid, "/environ"));
    }
    CHECK(mentions(engines_variables, "CONTAINERS_CONTROL=seen"));
    CHECK(mentions(engines_variables, "https_proxy=") == may_pull);
    CHECK_FALSE(mentions(engines_variables, canary));
    running.send("\n");
    CHECK(running.finish().ok());
  }
}

PROMISE(containers, "the container is removed on every way out") {
  use_busybox(box);
  const auto is_all_gone = [&] {
    return containers_left(box).empty() && box.outside("ls " + box.state + "/containers").out.empty();
  };
  for (const Strings& flags : std::vector<Strings>{{}, {"--timeout", "100ms"}, {"--processes", "1"}}) {
    box.flags = flags;
    CHECK(box.inside("sleep 0.5; sleep 0").ok() == flags.empty());
    CHECK(is_all_gone());
  }
  box.flags = {};
  for (const auto send : {&Process::signal, &Process::signal_group}) {
    Process running = box.start("echo ready; sleep 60");
    running.await("ready");
    CHECK_FALSE(is_all_gone());
    (running.*send)(SIGKILL);
    running.finish();
    CHECK(eventually(is_all_gone));
  }
  // While the engine is still making it.
  Process starting = box.start("sleep 60");
  CHECK(eventually([&] {
    return std::ranges::any_of(descendants(), [&](const auto& one) { return one.name == box.backend.name; });
  }));
  starting.signal_group(SIGKILL);
  starting.finish();
  CHECK(eventually([] { return descendants().empty(); }));
  CHECK(is_all_gone());
}

PROMISE(containers, "a missing image is not pulled and is 125 with the cure") {
  box.backend_flags = {"--image", "localhost/sbx-absent"};
  const Result result = box.run({"touch", "ran"});
  CHECK(result.code == 125);
  CHECK(result.says_once("--pull"));
  CHECK(box.record()["outcome"] == "failed");
  box.backend_flags = {};
  CHECK(box.run({"touch", "ran"}).says_once("--image"));
  CHECK_FALSE(box.has("ran"));
}

}  // namespace
}  // namespace sbx::test
