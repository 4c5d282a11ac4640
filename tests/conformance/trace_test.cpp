#include <csignal>

#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

std::vector<Record> events_of_last_run(const Box& box, std::string_view type) {
  std::vector<Record> events = Record(box.sbx({"audit", "show", "last", "--json"}).out).items("events");
  std::erase_if(events, [type](const Record& event) { return event["type"] != type; });
  return events;
}

Record exec_of(const Box& box, const Strings& argv) {
  std::vector<Record> execs = events_of_last_run(box, "exec");
  std::erase_if(execs, [&argv](const Record& exec) { return exec.texts("argv") != argv; });
  REQUIRE_MESSAGE(execs.size() == 1, join(argv, " "));
  return execs[0];
}

PROMISE(sandboxes, "each program is one exec event with its arguments and directory and parent and risk") {
  box.launch.environment["PATH"].insert(0, "/no/such:/usr/sbin:");
  box.program("inner", "mkdir made; (cd made; (env touch 'a b'); true); true");
  box.program("outer", "./inner; true");
  REQUIRE(box.run({"./outer", "x"}).ok());
  CHECK(events_of_last_run(box, "exec").size() == 5);
  CHECK(exec_of(box, {"./outer", "x"})["parent"] == "null");
  const Record inner = exec_of(box, {"./inner"}), env = exec_of(box, {"env", "touch", "a b"}),
               touch = exec_of(box, {"touch", "a b"});
  CHECK(inner["parent"] == "1");
  CHECK(env["parent"] == inner["id"]);
  CHECK(touch["parent"] == env["id"]);
  CHECK(touch["cwd"] == box.workspace + "/made");
  CHECK(touch["risk"] == "medium");
  CHECK(touch["allowed"] == "true");
}

PROMISE(sandboxes, "execs by descriptor and from threads and with odd or long arguments are recorded") {
  box.allows(
      python("import threading, subprocess\n"
             "t = threading.Thread(target=subprocess.run, args=(['echo', 'threaded', 'y' * 9000],)); "
             "t.start(); t.join()\n"
             "subprocess.run([b'echo', b'caf\\xe9', b'--password', b'hunter' + b'2-secret'])\n"
             "os.execve(os.open('/bin/true', os.O_RDONLY), ['true', 'by-descriptor'], {})"));
  CHECK(exec_of(box, {"echo", "threaded", std::string(9000, 'y')}).has("pid"));
  CHECK(exec_of(box, {"echo", "caf\xEF\xBF\xBD", "--password", "[REDACTED]"}).has("argv_base64"));
  CHECK(exec_of(box, {"true", "by-descriptor"})["path"].ends_with("/bin/true"));
}

PROMISE(built_in_sandboxes, "an exec that is too large fails as it does outside") {
  const std::string probe =
      python("try: os.execv('/bin/true', ['true', 'x' * 3000000])\nexcept OSError as e: print(e.errno)");
  CHECK(box.outside(probe).out == cat(E2BIG, '\n'));
  box.prints(probe, cat(E2BIG));
}

PROMISE(sandboxes, "a deny pattern stops a nested program under any name and the rest goes on") {
  box.policy("[commands]\ndeny = ['touch stopped']");
  box.warm_up();
  box.write("script",
            "touch stopped; echo $?; (exec -a other touch stopped); ln -sf /bin/touch t; ./t stopped; touch "
            "fine; sh -c 'false && touch "
            "stopped; echo on'");
  const Result result = box.run({"bash", "script"});
  CHECK(result.out == "126\non\n");
  CHECK(mentions(result.err, "Permission denied"));
  CHECK(mentions(result.messages().at(0), "deny pattern \"touch stopped\""));
  CHECK_FALSE(box.has("stopped"));
  CHECK(box.has("fine"));
  CHECK(events_of_last_run(box, "denial").at(0)["rule"] == "commands.deny");
  box.outside("bash script");
  CHECK(box.has("stopped"));
}

PROMISE(sandboxes, "nested high risk and unlisted programs run but critical ones do not") {
  const std::string rules =
      "[[risk.rule]]\nmatch = 'touch high'\nlevel = 'high'\n[[risk.rule]]\nmatch = 'touch critical'\nlevel = "
      "'critical'\n";
  box.write(box.user_policy,
            "[commands]\nallow = ['sh script']\nunlisted = 'deny'\n[risk]\nhigh = 'deny'\n" + rules);
  box.write("script", "touch high; touch critical");
  CHECK(box.run({"sh", "script"}).code == 126);
  CHECK(box.record()["outcome"] == "exited");
  CHECK(box.has("high"));
  CHECK_FALSE(box.has("critical"));
}

PROMISE(sandboxes, "an approval covers the patterns that it was given for and no others") {
  box.policy("[commands]\nask = ['touch', 'mkdir']");
  box.write("script", "touch file; mkdir directory");
  box.launch.terminal = true;
  CHECK_FALSE(mentions(Process(box.command({"sh", "script"}), box.launch).finish().out, "[y/N]"));
  box.launch.terminal = false;
  CHECK_FALSE(box.has("file"));

  box.flags = {"--approve"};
  box.run({"sh", "-c", "mkdir named; sh script"});
  CHECK(box.has("directory"));
  CHECK_FALSE(box.has("file"));

  box.set_up("rmdir directory");
  box.run({"sh", "script"});
  CHECK(box.has("file"));
  CHECK_FALSE(box.has("directory"));
  CHECK(box.record()["approver"] == "flag");
}

PROMISE(sandboxes, "execs reach the log while the run lasts and stay when sbx is killed") {
  Process running = box.start("echo ready; exec sleep 60");
  running.await("ready");
  CHECK(eventually([&] { return events_of_last_run(box, "exec").size() == 2; }));
  running.signal(SIGKILL);
  running.finish();
  CHECK(eventually([&] { return box.audit().at(0)["outcome"] == "lost"; }));
  CHECK(exec_of(box, {"sleep", "60"})["parent"] == "1");
}

PROMISE(sandboxes, "inside another sbx tracing is a gap and the outer one sees all") {
  box.allows("sbx run --report inner.json -- sh -c 'env true nested'");
  CHECK(contains(Record(box.read("inner.json")).texts("gaps"), "exec-trace"));
  CHECK(exec_of(box, {"true", "nested"})["allowed"] == "true");
}

std::string recorded(const Box& box, std::string_view stream) {
  std::string text;
  for (const Record& event : events_of_last_run(box, "output")) {
    if (event.has("stream") && event["stream"] == stream) text += event["data"];
  }
  return text;
}

PROMISE(every_backend, "recorded output passes unchanged and is kept without a secret that spans two reads") {
  box.launch.environment["DEPLOY_TOKEN"] = "first1half2second3half";
  box.warm_up();
  box.flags = {"--record"};
  const Result result = box.run(
      {"sh", "-c", "printf 'a first1ha'; sleep 0.1; echo lf2second3half b; echo err >&2; cat; exit 3"},
      "in\n");
  CHECK(result.code == 3);
  CHECK(result.out == "a first1half2second3half b\nin\n");
  CHECK(result.err == "err\n");
  CHECK(recorded(box, "stdout") == "a [REDACTED] b\nin\n");
  CHECK(recorded(box, "stderr") == "err\n");
}

PROMISE(every_backend, "a recording is bounded while all output still arrives and a closed pipe is felt") {
  box.flags = {"--record"};
  CHECK(box.outside(box.command_line({"sh", "-c", "yes some output | head -c 20000000"}) + " | wc -c").out ==
        "20000000\n");
  CHECK(box.outside("sbx audit show last --json | tail -c 2000 | grep -c dropped").out == "1\n");
  CHECK(box.outside(box.command_line({"yes"}) + " | head -1").out == "y\n");
  CHECK(box.record()["signal"] == cat(SIGPIPE));
}

PROMISE(every_backend, "a recorded command has a terminal with keys and size and job control") {
  box.warm_up();
  box.flags = {"--record"};
  box.launch.terminal = true;
  box.launch.environment["PS1"] = "outer> ";
  box.write("script",
            "trap 'hit=1' INT; stty size; read a; echo got-$a; stty size; until test $hit; do :; done\n"
            "echo caught; read b; echo got-$b; read c </dev/tty; exit $c");
  Process shell({"bash", "--norc", "--noediting", "-i"}, box.launch);
  shell.await("outer> ");
  shell.send("before=$(stty -g); " + box.command_line({"sh", "script"}) + "\n");
  shell.await("24 80");
  shell.resize(40, 100);
  shell.send("one\n");
  shell.await("40 100");
  shell.send("\x03");
  shell.await("caught");
  shell.send("\x1a");
  shell.await("Stopped");
  shell.await("outer> ");
  shell.send("fg; echo status=$?; test $before = $(stty -g) && echo modes-$((1 + 1))\n");
  shell.await("'script'");
  shell.send("two\n");
  shell.await("got-two");
  shell.send("6\n");
  shell.await("status=6");
  shell.await("modes-2");
  box.launch.terminal = false;
  CHECK(mentions(recorded(box, "stdout"), "got-one\r\n"));
}

PROMISE(every_backend, "output past its limit is dropped and counted and the command goes on") {
  box.warm_up();
  box.flags = {"--max-output", "1K"};
  const Result result = box.run({"sh", "-c", "head -c 300000 /dev/zero; touch done"});
  CHECK(result.ok());
  CHECK(result.out.size() == 1024);
  CHECK(result.says_once("298976"));
  CHECK(box.record()["output_dropped"] == "298976");
  CHECK(box.has("done"));
}

PROMISE(sandboxes, "a locked log does not hold the command up and loses nothing") {
  box.flags = {"--timeout", "8s"};
  Process running = box.start("echo ready; read go; env true first; sleep 0.5; env true second; echo over");
  running.await("ready");
  Process holder({"python3", "-c",
                  "import sqlite3, sys; c = sqlite3.connect(sys.argv[1], isolation_level=None); "
                  "c.execute('BEGIN IMMEDIATE'); print('held', flush=True); input()",
                  box.state + "/audit.db"},
                 box.launch);
  holder.await("held");
  running.send("go\n");
  running.await("over");
  holder.send("\n");
  holder.finish();
  CHECK(running.finish().ok());
  CHECK(exec_of(box, {"true", "second"})["allowed"] == "true");
}

}  // namespace
}  // namespace sbx::test
