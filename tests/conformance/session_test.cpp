#include <csignal>
#include <list>
#include <random>

#include "tests/conformance/listener.hpp"
#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

Subjects session_hosts() {
  Subjects subjects = built_in_sandboxes();
  std::erase_if(subjects, [](const Subject& one) { return one.backend.name == "bubblewrap"; });
  return subjects;
}

struct Session {
  explicit Session(Box& its_box, const Strings& flags = {}) : box(its_box) {
    box.flags = Strings{"--session", "work"} + flags;
    box.warm_up();
  }
  Session(const Session&) = delete;
  ~Session() { box.sbx({"session", "end", "work"}); }

  pid_t keeper() const { return std::stoi(Record(box.sbx({"session", "list", "--json"}).out)["pid"]); }

  Box& box;
};

bool is_running(std::string_view name) {
  return std::ranges::any_of(descendants(),
                             [name](const Descendant& one) { return one.name == name && one.state != 'Z'; });
}

bool is_all_gone() {
  return std::ranges::all_of(descendants(), [](const Descendant& one) { return one.state == 'Z'; });
}

PROMISE(session_hosts, "a server that one run starts answers the next and no other session") {
  const Session session(box);
  const std::string port = free_port(),
                    fetch =
                        cat("curl -fsS --retry-all-errors --retry-delay 1 --retry 20 http://localhost:", port,
                            "/note");
  CHECK(box.inside(cat("echo shared >/tmp/note; python3 -m http.server -d /tmp -b 127.0.0.1 ", port,
                       " & echo $! >/tmp/pid"))
            .messages()
            .empty());
  // It logs each request to a stream whose run has ended.
  box.prints(fetch + "; " + fetch, "shared\nshared");
  for (const Strings& flags : {Strings{}, {"--session", "other"}}) {
    box.flags = flags;
    CHECK(box.inside(cat("curl -fsS http://localhost:", port, "/note || cat /tmp/note")).out.empty());
  }
  CHECK(box.sbx({"session", "end", "other"}).ok());
  box.flags = {"--session", "work"};
  box.allows("kill $(cat /tmp/pid)");
  CHECK(eventually([] { return !is_running("python3"); }));
}

PROMISE(session_hosts, "each run of a session has its own streams and status and variables and record") {
  box.repository();
  box.policy("[commands]\ndeny = ['mkdir']");
  const Session session(box, {"-e", "FIRST=1"});
  box.flags = {"--session", "work", "-e", "SECOND=2", "-C", box.enter("sub")};
  box.write("sub/job",
            "cat; echo $FIRST/$SECOND $(pwd); echo oops >/dev/stderr; env mkdir made; env true; exit 7");
  const Result result = box.run({"sh", "job"}, "in\n");
  CHECK(result.code == 7);
  CHECK(result.out == cat("in\n/2 ", box.workspace, "/sub\n"));
  CHECK(mentions(result.err, "oops\n"));
  CHECK(mentions(result.err, "stopped env mkdir"));
  Strings programs;
  for (const Record& exec : events_of_type(box, "exec"))
    programs.push_back(exec.texts("argv").at(0) + (exec["allowed"] == "true" ? "" : "!"));
  programs.erase(std::unique(programs.begin(), programs.end()), programs.end());
  CHECK(programs == Strings{"sh", "cat", "env!", "env", "true"});
  CHECK(box.run({"no-such-program"}).code == 127);
  CHECK(Record(box.sbx({"session", "list", "--json"}).out)["runs"] == "3");
}

PROMISE(session_hosts, "a timeout ends only its own run's processes") {
  const Session session(box);
  box.allows("cp /bin/sleep lasting; cp /bin/sleep fleeting; ./lasting 600 &");
  Process beside = box.start("echo up; read line; echo still");
  beside.await("up");
  box.flags = box.flags + Strings{"--timeout", "300ms"};
  CHECK(box.run({"sh", "-c", "(setsid ./fleeting 600 &); kill -STOP $PPID; ./fleeting 600"}).code == 124);
  CHECK_FALSE(is_running("fleeting"));
  CHECK(is_running("lasting"));
  beside.send("\n");
  CHECK(beside.finish().out.ends_with("still\n"));
  CHECK(box.sbx({"session", "end", "work"}).ok());
  CHECK(is_all_gone());
  CHECK(box.sbx({"session", "end", "work"}).code == 1);
}

PROMISE(session_hosts, "a session confines as one run does and keeps its policy") {
  box.repository();
  box.plant(".env");
  box.plant("../other/notes");
  const Session session(box, {"--deny", "**/.env"});
  const Listener host(SOCK_STREAM);
  host.is_unreachable(box, host.probe());
  box.hides("cat .env ../other/notes");
  box.plant("later/.env");
  box.hides("cat later/.env");
  box.keeps(".git/hooks/pre-push", "echo true >.git/hooks/pre-push");
  box.denies(python(cat("import glob; from socket import *\nos.chdir(glob.glob('", box.state,
                        "/sessions/*')[0]); socket(AF_UNIX, SOCK_SEQPACKET).connect('control-1')")));

  box.flags = {"--session", "work"};
  const Result other = box.run({"cat", ".env"});
  CHECK(other.code == 125);
  CHECK(other.says_once("differs in filesystem.deny"));
  CHECK(box.sbx({"run", "--session", "a/b", "--", "true"}).says_once("cannot name a session"));
}

PROMISE(session_hosts, "what a run in a session changes or reaches is its own to record and undo") {
  const Servers servers(box);
  box.repository();
  const Session session(box, {"--profile", "agent", "--secret", "API_KEY@api.test:" + servers.http});
  box.prints(
      "echo new >README; git config user.name Inside; curl -fsS -H \"Authorization: Bearer $API_KEY\" " +
          servers.url("http", "/whoami"),
      "known");
  CHECK(net_events(box).size() == 1);
  CHECK(box.outside("git config --local user.name; git config user.email outside@example.test").out ==
        "Inside\n");
  const std::string writer = box.record()["id"];
  box.prints("git config user.email", "outside@example.test");
  CHECK(box.sbx({"undo", writer, "README"}).ok());
  CHECK(box.read("README") != "new\n");
  for (int round = 0; round < 2; ++round)
    CHECK(box.inside("curl -s http://other.test/").says_once("--allow-host other.test"));
}

PROMISE(session_hosts, "what a session has left running writes is named at once and listed at its end") {
  const Session session(box, {"--profile", "agent"});
  box.allows("echo a >by-run; (until [ -e go ]; do sleep 0.05; done; echo b >by-leftover) &");
  const Strings diff{"diff", "--session", "work"};
  CHECK(box.sbx(diff).messages().empty());
  CHECK(box.outside("touch go; until [ -s by-leftover ]; do sleep 0.05; done").ok());
  CHECK(box.sbx(diff).says_once("has left running has written files"));
  CHECK(box.sbx({"session", "end", "work"}).ok());
  CHECK(box.sbx(diff).out.find("by-leftover") != std::string::npos);
}

PROMISE(session_hosts, "a write to the private home is no write to the state of sbx") {
  const Session session(box, {"--profile", "agent"});
  box.prints("touch ~/made && ls ~/made >/dev/null && echo made", "made");
}

PROMISE(session_hosts, "a run in a session has the terminal and what it leaves does not") {
  const Session session(box);
  box.launch.terminal = true;
  Process run = box.start(
      "cp /bin/sleep lasting; ./lasting 600 & test -t 0; echo asks >/dev/tty; read answer; echo got $answer");
  run.await("asks");
  run.send("yes\r");
  run.await("got yes");
  CHECK(run.finish().ok());
  Process interrupted = box.start("sleep 600");
  // A shell that is on its way into exec would take the signal with it.
  CHECK(eventually([] { return is_running("sleep"); }));
  interrupted.send("\x03");
  CHECK(interrupted.finish().code == 130);
  box.launch.terminal = false;
  CHECK(is_running("lasting"));
}

PROMISE(session_hosts,
        "a session whose keeper is killed or which lies idle leaves nothing and the next run says so") {
  const Session session(box);
  box.allows("touch /tmp/mark; setsid sleep 600 &");
  Process active = box.start("echo up; sleep 600");
  active.await("up");
  ::kill(session.keeper(), SIGKILL);
  CHECK(mentions(active.finish().err, "the session has ended"));
  CHECK(eventually(is_all_gone));
  box.policy("[limits]\nsession_idle = '500ms'");
  const Result afresh = box.inside("test ! -e /tmp/mark; sleep 0.7; sleep 600 &");
  CHECK(afresh.ok());
  CHECK(afresh.says_once("its keeper was killed"));
  CHECK(eventually(is_all_gone));
  CHECK(box.inside("true").says_once("limits.session_idle"));
}

PROMISE(self_made_sandboxes, "200 sessions with random kills leave no process or socket or mount") {
  // Half of them under each backend.
  constexpr int count = 100, at_once = 4;
  const std::string mounts = box.read("/proc/self/mounts");
  box.launch.environment["TMPDIR"] = box.other;
  std::mt19937 random(19);
  for (int first = 0; first < count; first += at_once) {
    std::list<Process> runs;
    for (int i = 0; i < 2 * at_once; ++i) {
      box.flags = {"--session", cat('s', first + i / 2)};
      runs.emplace_back(box.command({"sh", "-c", "setsid sleep 600 & sleep 0.0$(($$ % 9))"}), box.launch);
    }
    for (int kills = 0; kills < at_once; ++kills) {
      ::usleep(static_cast<useconds_t>(random() % 30'000));
      std::vector<Descendant> all = descendants();
      // That one is what cleans up after a landlock sandbox.
      std::erase_if(all,
                    [](const Descendant& one) { return one.name == "sandbox-keeper" || one.state == 'Z'; });
      if (!all.empty()) ::kill(all[random() % all.size()].pid, SIGKILL);
    }
    for (Process& run : runs) run.finish();
    // A keeper whose first run was killed may still be starting.
    REQUIRE(eventually([&] {
      for (int i = 0; i < at_once; ++i) box.sbx({"session", "end", cat('s', first + i)});
      return is_all_gone();
    }));
  }
  CHECK(box.sbx({"session", "list"}).out.empty());
  CHECK(box.outside(cat("find ", box.root, " -type s")).out.empty());
  CHECK(box.read("/proc/self/mounts") == mounts);
  CHECK(box.sbx({"audit", "verify"}).ok());
}

PROMISE(mounting_sandboxes, "a backend without sessions gives each run its own sandbox and says so") {
  box.flags = {"--session", "work"};
  const Result result = box.inside("true");
  CHECK(result.ok());
  CHECK(mentions(result.err, "has no sessions") == (box.backend.name == "bubblewrap"));
  box.sbx({"session", "end", "work"});
}

}  // namespace
}  // namespace sbx::test
