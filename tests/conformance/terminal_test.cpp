#include "core/base/error.hpp"
#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

// An interactive shell on a terminal of the test's own. Commands go through a file, so that the
// terminal's echo of what is typed never looks like their output.
class Shell : public Process {
 public:
  explicit Shell(Box& box) : Process({"bash", "--norc", "--noediting", "-i"}, on_terminal(box)), box_(box) {
    prompt();
  }

  void run(const Strings& argv, std::string_view rest = {}) {
    send(cat(box_.command_line(argv), rest, '\n'));
  }
  void run_script(const std::string& script, std::string_view rest = {}) {
    run({"sh", box_.write("script", script)}, rest);
  }
  std::string prompt() { return await("outer> "); }
  std::string status() {
    send("echo \"[$?]\"end\n");
    const std::string shown = await("]end");
    prompt();
    return shown.substr(shown.rfind('[') + 1);
  }

 private:
  static Launch on_terminal(Box& box) {
    box.warm_up();
    Launch launch = box.launch;
    launch.terminal = true;
    launch.environment["PS1"] = "outer> ";
    return launch;
  }

  Box& box_;
};

// STATE is as in ps: S for sleeping, T for stopped.
void await_state(std::string_view name, char state) {
  const auto matches = [&](const Descendant& process) {
    return process.name == name && process.state == state;
  };
  if (!eventually([&] { return std::ranges::any_of(descendants(), matches); })) {
    throw Error(cat(name, " never reached the state ", state));
  }
}

PROMISE(every_backend, "the command has a terminal of the right size") {
  box.launch.terminal = true;
  Process command = box.start("test -t 0 -a -t 1 -a -t 2; stty size; tty; echo $(stty size <$(tty)) by name");
  command.await("24 80\r\n");
  box.judge(mentions(command.finish().out, "24 80 by name"), "opens its terminal by name",
            unless("terminal"));
}

PROMISE(every_backend, "all output reaches the terminal before the exit") {
  box.launch.terminal = true;
  CHECK(box.run({"seq", "20000"}).out.ends_with("19999\r\n20000\r\n"));
}

PROMISE(every_backend, "a resize reaches the command") {
  Shell shell(box);
  shell.run_script("trap 'stty size; exit' WINCH; echo ready; while :; do sleep 0.02; done");
  shell.await("ready");
  shell.resize(50, 132);
  CHECK(mentions(shell.prompt(), "50 132"));
}

PROMISE(every_backend, "Ctrl-C ends the command and the loop around it") {
  Shell shell(box);
  const std::string script = box.write("script", "echo ready; exec sleep 60");
  box.write("loop", "for i in 1 2; do " + box.command_line({"sh", script}) + "; done");
  shell.send("bash loop\n");
  shell.await("ready");
  shell.send("\x03");
  CHECK_FALSE(mentions(shell.prompt(), "ready"));
  CHECK(shell.status() == "130");
}

PROMISE(every_backend, "a command that catches Ctrl-C gets it once and carries on") {
  Shell shell(box);
  shell.run_script("exec " + python("signal.pthread_sigmask(signal.SIG_BLOCK, {2}); print('ready')\n"
                                    "signal.sigwait({2}); print('caught')\n"
                                    "print('read', input(), 'more', signal.sigtimedwait({2}, 0.05))"));
  shell.await("ready");
  shell.send("\x03");
  shell.await("caught");
  shell.send("line\n");
  CHECK(mentions(shell.prompt(), "read line more None"));
  CHECK(shell.status() == "0");
}

PROMISE(every_backend, "Ctrl-Z really stops the command and fg resumes it") {
  Shell shell(box);
  shell.run_script("head -n 1 | tr a-z A-Z");
  for (int round = 0; round < 2; ++round) {
    await_state("head", 'S');
    await_state("tr", 'S');
    shell.send("\x1a");
    CHECK(mentions(shell.prompt(), "Stopped"));
    await_state("head", 'T');
    shell.send("fg\n");
  }
  await_state("head", 'S');
  shell.send("resumed\n");
  CHECK(mentions(shell.prompt(), "RESUMED"));
  CHECK(shell.status() == "0");
}

PROMISE(every_backend, "a command that suspends itself gives the shell its prompt back") {
  Shell shell(box);
  shell.run_script("kill -TSTP $$; echo resumed");
  CHECK(mentions(shell.prompt(), "Stopped"));
  shell.send("fg\n");
  CHECK(mentions(shell.prompt(), "resumed"));
}

PROMISE(every_backend, "a background run stops when it reads and leaves the terminal to the shell") {
  Shell shell(box);
  if (box.declares("terminal")) return;
  shell.run({"head", "-n", "1"}, " &");
  shell.prompt();
  await_state("head", 'T');
  shell.send("wait\n");
  shell.prompt();
  shell.send("fg\n");
  await_state("head", 'S');
  shell.send("typed\n");
  CHECK(mentions(shell.prompt(), "typed\r\ntyped"));
}

PROMISE(every_backend, "/dev/tty works when all streams are redirected") {
  Shell shell(box);
  shell.run_script("echo asking >/dev/tty; read answer </dev/tty; echo $answer", " </dev/null >answer 2>&1");
  if (contains(box.backend.gaps, "terminal")) {
    shell.prompt();
    CHECK(mentions(box.read("answer"), "/dev/tty"));
    return;
  }
  shell.await("asking");
  shell.send("yes\n");
  shell.prompt();
  CHECK(box.read("answer") == "yes\n");
}

PROMISE(every_backend, "a pager after the command can still read the terminal") {
  Shell shell(box);
  box.program("pager", "read first; echo $first; read key </dev/tty; echo pressed $key; touch done");
  shell.run_script("echo ready; until test -e done; do sleep 0.02; done", " | ./pager");
  shell.await("ready");
  shell.send("q\n");
  CHECK(mentions(shell.prompt(), "pressed q"));
}

PROMISE(every_backend, "a shell inside has job control and gives the terminal back") {
  Shell shell(box);
  shell.run_script("PS1='inner> ' exec bash --norc --noediting -i");
  CHECK_FALSE(mentions(shell.await("inner> "), "job control"));
  shell.send("sleep 60\n");
  await_state("sleep", 'S');
  shell.send("\x1a");
  CHECK(mentions(shell.await("inner> "), "Stopped"));
  shell.send("fg\n");
  await_state("sleep", 'S');
  shell.send("\x03");
  shell.await("inner> ");
  shell.send("exit 4\n");
  shell.prompt();
  CHECK(shell.status() == "4");
}

PROMISE(every_backend, "a script can read the terminal after an interactive shell ran inside") {
  box.launch.terminal = true;
  Process script({"sh", "-c",
                  box.command_line({"bash", "--norc", "-ic", "/bin/true; true"}) +
                      "; echo asking; read line; echo got $line"},
                 box.launch);
  script.await("asking");
  script.send("text\n");
  CHECK(mentions(script.finish().out, "got text"));
}

PROMISE(sandboxes, "the command cannot type into the terminal") {
  box.launch.terminal = true;
  const std::string probe = python(
      "import fcntl, termios; print('trying')\n"
      "for c in b'typed\\n': fcntl.ioctl(0, termios.TIOCSTI, bytes([c]))");
  const auto types = [&](const std::string& command) {
    Process caller({"sh", "-c", command + " 2>/dev/null; echo over; read line; echo \"got $line\""},
                   box.launch);
    caller.await("trying");
    caller.await("over");
    caller.send("nothing\n");
    return mentions(caller.finish().out, "got typed");
  };
  CHECK_FALSE(types(box.command_line({"sh", "-c", probe})));
  // Newer kernels can keep this from all but root.
  if (box.user.is_root() || box.read("/proc/sys/dev/tty/legacy_tiocsti") != "0\n") CHECK(types(probe));
}

PROMISE(sandboxes, "the user's other terminals are out of reach") {
  Launch launch = box.launch;
  launch.terminal = true;
  Process neighbour({"sh", "-c", "tty; read line"}, launch);
  box.denies(": >" + neighbour.await("\r\n"));
}

PROMISE(every_backend, "a command that is the whole job leads its process group as it would without sbx") {
  box.launch.terminal = true;
  box.launch.environment["PS1"] = "outer> ";
  Process shell({"bash", "--norc", "--noediting", "-i"}, box.launch);
  shell.await("outer> ");
  shell.send(box.command_line({"env", "PS1=inner> ", "sh", "-i"}) + "; echo status=$?\n");
  shell.await("\ninner> ");
  shell.send("exit 5\n");
  CHECK_FALSE(mentions(shell.await("status=5"), "process group"));
}

}  // namespace
}  // namespace sbx::test
