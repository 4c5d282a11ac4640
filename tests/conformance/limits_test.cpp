#include "tests/conformance/limits.hpp"
#include "core/inside/scratch.hpp"
#include "core/sys/program.hpp"

namespace sbx::test {
namespace {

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

PROMISE(every_backend, "Node runs under limits and is stopped when it takes too much") {
  box.flags = {"--memory", "200M", "--processes", "2"};
  box.prints("exec node -e 'setTimeout(() => console.log(Buffer.alloc(20e6, 1).length), 100)'", "20000000");
  check_stopped(box, {"node", "-e", "const held = Buffer.alloc(300e6, 1); setTimeout(() => held, 30000)"},
                "memory");
}

PROMISE(every_backend, "Java runs under limits and is stopped when it takes too much") {
  box.write("Hold.java", R"(class Hold {
    public static void main(String[] words) throws Exception {
      byte[] held = new byte[Integer.parseInt(words[0]) << 20];
      java.util.Arrays.fill(held, (byte) 1);
      Thread.sleep(Integer.parseInt(words[1]));
      System.out.println(held.length >> 20);
    }
  })");
  box.flags = {"--memory", "250M", "--processes", "2"};
  box.prints("exec java -Xmx2g Hold.java 20 100", "20");
  check_stopped(box, {"java", "-Xmx2g", "Hold.java", "400", "30000"}, "memory");
}

PROMISE(every_backend, "AddressSanitizer runs under a memory limit and is stopped when it takes too much") {
  box.write("hold.c", R"(#include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    char* held;
    int main(int count, char** words) {
      held = malloc(atol(words[1]) << 20);
      memset(held, 1, atol(words[1]) << 20);
      return usleep(atoi(words[2]) * 1000);
    })");
  box.set_up("cc -fsanitize=address hold.c");
  box.flags = {"--memory", "100M"};
  box.allows("./a.out 10 100");
  check_stopped(box, {"./a.out", "200", "30000"}, "memory");
}

PROMISE(every_backend, "threads are not processes but have a ceiling") {
  box.flags = {"--processes", "4"};
  box.allows(holds_threads(100, "0.1"));
  check_stopped(box, {"sh", "-c", holds_threads(4200, "30")}, "processes");
}

PROMISE(sandboxes, "temporary files are held to the memory limit") {
  box.flags = {"--memory", "32M"};
  box.allows("head -c 8M /dev/zero >${TMPDIR:-/tmp}/some; sleep 0.6");
  check_stopped(box, {"sh", "-ec", "head -c 40M /dev/zero >${TMPDIR:-/tmp}/much; sleep 30"}, "memory");
}

PROMISE(sandboxes, "a temporary home and the temporary directory share one bound") {
  box.policy("[filesystem]\nhome = 'temporary'");
  box.flags = {"--memory", "32M"};
  check_stopped(
      box,
      {"sh", "-ec",
       "mkdir -p ~/a/b; for d in ~/a/b ${TMPDIR:-/tmp}; do head -c 20M /dev/zero >$d/half; done; sleep 30"},
      "memory");
}

PROMISE(sandboxes, "empty temporary files are bounded too") {
  box.flags = {"--memory", "64M"};
  check_stopped(box, {"sh", "-ec", "cd ${TMPDIR:-/tmp}; for i in $(seq 17000); do : >$i; done; sleep 30"},
                "memory");
}

PROMISE(sandboxes, "links in the temporary directory do not add to its size") {
  box.set_up("head -c 40M /dev/zero >large");
  box.flags = {"--memory", "32M"};
  box.allows(
      "ln -s $PWD ${TMPDIR:-/tmp}/project; cd ${TMPDIR:-/tmp}; head -c 12M /dev/zero >a; ln a b; ln a c; ln "
      "a d; sleep 0.7");
}

Subjects backends_with_tmpfs() { return subjects_named({"native", "bubblewrap"}); }

PROMISE(backends_with_tmpfs, "a private tmpfs is bounded when no limit is set") {
  for (const char* directory : {"/tmp", "/var/tmp", "/dev/shm"})
    box.prints(cat("echo $(($(stat -fc '%b * %S' ", directory, ")))"), cat(scratch_bound({})));
  if (box.backend.name == "native") box.prints("stat -fc %c /tmp", cat(scratch_file_bound({})));
}

Subjects bubblewrap_users() { return subjects_named({"bubblewrap"}); }

PROMISE(bubblewrap_users, "a bwrap without --size works and the bound holds") {
  box.write("../other/bwrap", "#!/bin/bash\n[[ \" $* \" != *' --size '* ]] && exec /usr/bin/bwrap \"$@\"\n",
            0755);
  box.launch.environment["PATH"].insert(0, box.other + ':');
  box.flags = {"--memory", "32M"};
  box.allows(cat("test $(($(stat -fc '%b * %S' /tmp))) -gt ", 32 << 20));
  check_stopped(box, {"sh", "-ec", "head -c 40M /dev/zero >/tmp/much; sleep 30"}, "memory");
}

PROMISE(automatic_choice, "an SBX_CGROUP that is of no use stops only the runs that have limits") {
  for (const std::string& path : {box.other, box.other + "/missing", std::string("relative")}) {
    box.launch.environment["SBX_CGROUP"] = path;
    box.flags = {"--memory", "1G"};
    const Result result = box.run({"touch", "ran"});
    CHECK(result.code == 125);
    CHECK(result.says_once(cat("SBX_CGROUP, ", path)));
    CHECK(mentions(result.err, "unset it"));
    CHECK_FALSE(box.has("ran"));
    box.flags = {"--timeout", "1m"};
    box.allows("true");
  }
}

PROMISE(sandboxes, "the untrusted profile runs a command") {
  box.flags = {"--profile", "untrusted"};
  box.prints("echo fine", "fine");
}

}  // namespace
}  // namespace sbx::test
