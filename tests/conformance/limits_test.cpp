#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

void check_stopped(const Box& box, const Strings& argv, const std::string& limit) {
  const Result result = box.run(argv);
  CHECK(result.code == 137);
  CHECK(mentions(result.err, "limits." + limit));
  CHECK(box.record()["outcome"] == "limit");
  CHECK(box.record()["limit"] == limit);
}

PROMISE(every_backend, "memory that is only reserved or shared is no burden but what is touched adds up") {
  box.flags = {"--memory", "100M"};
  box.allows(
      "python3 -c 'import mmap, time; m = mmap.mmap(-1, 10 << 30, flags=0x4022); m[:10 << 20] = bytes(10 << "
      "20); time.sleep(.1)'");
  box.allows("python3 -c 'import os, time; b = b\"x\" * (60 << 20); os.fork(); os.fork(); time.sleep(.2)'");
  const std::string holds_60 = "python3 -c 'import time; b = b\"x\" * (60 << 20); time.sleep(30)'";
  check_stopped(box, {"sh", "-c", holds_60 + " & " + holds_60}, "memory");
}

PROMISE(every_backend, "processes are counted in the whole tree") {
  box.flags = {"--processes", "8"};
  box.allows("sleep 0.1 & sleep 0.1 & wait");
  check_stopped(box, {"sh", "-c", "for i in $(seq 12); do (sleep 30 &); done; sleep 30"}, "processes");
}

PROMISE(every_backend, "CPU time adds up over short-lived children and waiting is free") {
  box.flags = {"--cpu-time", "200ms", "--timeout", "30s"};
  box.allows("sleep 0.3");
  check_stopped(box, {"sh", "-c", "while :; do seq 100000 >/dev/null; done"}, "cpu_time");
}

PROMISE(every_backend, "no file grows past its limit") {
  box.flags = {"--file-size", "64K"};
  check_stopped(box, {"sh", "-c", "head -c 100000 /dev/zero >big; exit $?"}, "file_size");
  CHECK(box.read("big").size() == 65536);
}

PROMISE(sandboxes, "the untrusted profile runs a command") {
  box.flags = {"--profile", "untrusted"};
  box.prints("echo fine", "fine");
}

}  // namespace
}  // namespace sbx::test
