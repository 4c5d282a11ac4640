#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

// Three sleepers that have left in three ways, and no longer hold the output.
const std::string scatter =
    "exec 3>&1 >/dev/null 2>&1; sleep 60 3>&- & (sleep 60 3>&- &)\n"
    "setsid -f sh -c 'trap \"\" TERM HUP; touch away; exec sleep 60' 3>&-\n"
    "until test -e away; do sleep 0.01; done; echo ready >&3\n";

PROMISE(every_backend, "arguments arrive byte for byte") {
  const Strings arguments{"",
                          " a  b ",
                          "--",
                          "--help",
                          "-c",
                          "$HOME",
                          "*",
                          "'\"\\",
                          "[a,b]",
                          "new\nline",
                          "\xff\xfe",
                          "\x1b[31m",
                          std::string(100000, 'x')};
  CHECK(box.run(Strings{"printf", "%s\\0"} + arguments).out == join(arguments, std::string(1, '\0')) + '\0');
  CHECK(box.run({"cat", "/proc/self/cmdline"}).out == cat("cat", '\0', "/proc/self/cmdline", '\0'));
}

PROMISE(every_backend, "streams pass untouched and apart and sbx adds nothing") {
  box.warm_up();
  std::string bytes;
  for (int i = 0; i < 1 << 20; ++i) bytes += static_cast<char>(i * 7 + i / 256);
  const Result copied = box.run({"cat"}, bytes);
  CHECK((copied.out == bytes));
  CHECK(copied.err.empty());
  const Result both = box.inside("printf out; printf err >&2");
  CHECK(both.out == "out");
  CHECK(both.err == "err");
}

PROMISE(every_backend, "/dev/stdout and /dev/stderr work on pipes and on outside files") {
  box.warm_up();
  const std::string line = box.command_line({"sh", "-ec", "echo out >/dev/stdout; echo err >/dev/stderr"});
  const Result piped = box.outside(line);
  CHECK(piped.out + piped.err == "out\nerr\n");
  CHECK(box.outside(line + " >../other/out 2>../other/err").ok());
  CHECK(box.read("../other/out") + box.read("../other/err") == "out\nerr\n");
}

PROMISE(every_backend, "input that the command does not read is left for the next") {
  box.write("../other/lines", "one\ntwo\nthree\n");
  const std::string group =
      cat("{ read first; ", box.command_line({"sh", "-c", "read x; echo got $x"}), "; cat; }");
  CHECK(box.outside(group + " <../other/lines").out == "got two\nthree\n");
  CHECK(box.outside("cat ../other/lines | " + group).out == "got two\nthree\n");
}

PROMISE(every_backend, "a closed stream does not come to name a file of sbx's") {
  box.launch.descriptors = {{0, -1}, {1, -1}, {2, -1}};
  CHECK(box.run({"sh", "-c", "echo $0; echo $0 >&2; cat >input; exit 7", canary}).code == 7);
  box.launch.descriptors.clear();
  CHECK(box.read("input").empty());
  CHECK(box.record()["exit_code"] == "7");
  CHECK(box.audit().size() == 1);
}

PROMISE(every_backend, "a reader that leaves ends the command with SIGPIPE") {
  box.warm_up();
  const Result result = box.exec({"bash", "-c", box.command_line({"yes"}) + " | head -1; echo $PIPESTATUS"});
  CHECK(result.out == "y\n141\n");
  CHECK(result.err.empty());
}

PROMISE(every_backend, "exit codes are the command's own") {
  for (const int code : {0, 1, 3, 124, 125, 126, 127, 137, 255}) {
    const Result result = box.inside(cat("exit ", code));
    CHECK(result.code == code);
    CHECK_FALSE(result.signalled);
    CHECK(box.record()["outcome"] == "exited");
  }
  CHECK(box.inside("(true &); (sleep 0.05 &); sleep 0.02; exit 3").code == 3);
  CHECK(box.run({"no-such-program"}).code == 127);
  CHECK(box.run({box.write("plain", "text")}).code == 126);
  CHECK(box.run({box.write("no-shebang", "exit 5\n", 0755)}).code == 5);
}

PROMISE(every_backend, "death by a signal looks the same to the caller") {
  for (const int number : {SIGABRT, SIGSEGV, SIGINT, SIGTERM, SIGKILL}) {
    const Result result = box.inside(cat("kill -", number, " $$"));
    CHECK(result.code == 128 + number);
    // A shell breaks out of a loop only if its child really died of the interrupt.
    if (number == SIGINT) CHECK(result.signalled);
    CHECK(box.record()["outcome"] == "signalled");
  }
}

PROMISE(every_backend, "a signal arrives exactly once whether sent to sbx or to its group") {
  Process counter =
      box.start("exec " + python("all = {1, 2, 3, 10, 12, 15}\n"
                                 "signal.pthread_sigmask(signal.SIG_BLOCK, all); print('ready')\n"
                                 "while True: os.write(1, b'<%d>' % signal.sigwait(all))"));
  counter.await("ready\n");
  for (const auto send : {&Process::signal, &Process::signal_group}) {
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGTERM}) {
      (counter.*send)(number);
      std::string extra = counter.await(cat('<', number, '>'));
      // A second copy would come before these have made their way.
      for (int round = 0; round < 2; ++round) {
        counter.signal(SIGUSR2);
        extra += counter.await(cat('<', SIGUSR2, '>'));
      }
      CHECK_MESSAGE(extra.empty(), cat("one too many: ", extra));
    }
  }
}

PROMISE(every_backend, "a signal to sbx ends the command or lets it clean up") {
  Process plain = box.start("echo ready; exec sleep 60");
  plain.await("ready");
  plain.signal(SIGTERM);
  CHECK(plain.finish().code == 128 + SIGTERM);

  Process tidy = box.start("trap 'echo cleaned; exit 9' TERM; echo ready; while :; do sleep 0.02; done");
  tidy.await("ready");
  tidy.signal(SIGTERM);
  tidy.await("cleaned");
  CHECK(tidy.finish().code == 9);
}

PROMISE(every_backend, "a signal to the group reaches the command's children too") {
  Process parent = box.start("trap : TERM; sh -c 'echo ready; exec sleep 60' || echo child ended with $?");
  parent.await("ready");
  parent.signal_group(SIGTERM);
  CHECK(mentions(parent.finish().out, "child ended with 143"));
}

PROMISE(every_backend, "ignored and blocked signals and the umask and limits are inherited") {
  const Strings show{"grep", "-hE", "^(Umask|SigIgn|SigBlk|Max open files)", "/proc/self/status",
                     "/proc/self/limits"};
  const std::string usual = box.exec(show).out;
  CHECK(box.run(show).out == usual);
  // The tests' Podman is set to ask for this machine's hard limit.
  box.launch.prepare = [keeps_hard_limit = box.backend.name == "podman"] {
    for (const int number : {SIGHUP, SIGINT, SIGPIPE, SIGCHLD}) ::signal(number, SIG_IGN);
    sigset_t blocked;
    ::sigemptyset(&blocked);
    ::sigaddset(&blocked, SIGUSR1);
    ::sigprocmask(SIG_BLOCK, &blocked, nullptr);
    ::umask(027);
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    files = {300, keeps_hard_limit ? files.rlim_max : 400};
    ::setrlimit(RLIMIT_NOFILE, &files);
  };
  const Result changed = box.run(show);
  CHECK(changed.ok());
  CHECK(changed.out == box.exec(show).out);
  CHECK(changed.out != usual);
}

PROMISE(every_backend, "orphans are reaped while the command runs") {
  box.allows(
      "(sh -c 'echo $$ >pid' &); until test -s pid; do sleep 0.01; done\n"
      "while test -e /proc/$(cat pid); do sleep 0.01; done");
}

PROMISE(every_backend, "nothing outlives the run") {
  CHECK(box.outside(box.command_line({"sh", "-c", "sleep 60 & setsid sleep 60 & exit 0"}) + " | cat").ok());
  CHECK(descendants().empty());
  box.allows(scatter);
  CHECK(descendants().empty());
  box.set_up("rm away; " + scatter);
  CHECK(eventually([] { return descendants().size() == 3; }));
}

PROMISE(every_backend, "nothing outlives sbx when it or its group is killed") {
  for (const auto send : {&Process::signal, &Process::signal_group}) {
    Process running = box.start("rm -f away; " + scatter + "exec sleep 60 3>&-");
    running.await("ready");
    (running.*send)(SIGKILL);
    running.finish();
    CHECK(eventually([] { return descendants().empty(); }));
  }
}

PROMISE(every_backend, "--timeout sends TERM to the whole tree") {
  box.flags = {"--timeout", "1s"};
  box.program("worker", "trap 'touch $1; exit' TERM; sleep 60 & wait");
  const Result result = box.inside("trap : TERM; ./worker near & setsid ./worker far & wait || wait");
  CHECK(result.code == 124);
  CHECK(box.record()["outcome"] == "timed_out");
  CHECK(box.has("near"));
  CHECK(box.has("far"));
  CHECK(descendants().empty());
}

PROMISE(every_backend, "--timeout kills what ignores TERM") {
  box.flags = {"--timeout", "300ms"};
  CHECK(box.inside("trap '' TERM; setsid sleep 60 & sleep 60").code == 124);
  CHECK(descendants().empty());
}

PROMISE(every_backend, "a command that ends in time is not held up by --timeout") {
  box.flags = {"--timeout", "10m"};
  CHECK(box.inside("exit 3").code == 3);
}

}  // namespace
}  // namespace sbx::test
