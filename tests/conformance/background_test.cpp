#include <csignal>
#include <random>

#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

std::string detached(const Box& box, const std::string& script, const Strings& options = {}) {
  const Result result = box.sbx(Strings{"run", "--backend", box.backend.name, "--detach"} +
                                box.backend_flags + options + Strings{"-c", script});
  REQUIRE(result.ok());
  REQUIRE(result.out.size() == 17);
  return std::string(trim(result.out));
}

bool logs_show(const Box& box, const std::string& id, std::string_view text) {
  return eventually([&] { return mentions(box.sbx({"logs", id}).out, text); });
}

std::string outcome_of(const Box& box, const std::string& id) {
  return Record(box.sbx({"audit", "show", id, "--json"}).out)["outcome"];
}

const std::string until_told = "until test -e go; do sleep 0.02; done";

PROMISE(sandboxes, "a background run can be listed, followed, waited for and killed") {
  const std::string id =
      detached(box, cat("echo early; ", until_told, "; echo late >&2; exit 3"), {"--name", "job"});
  CHECK(logs_show(box, "job", "early\n"));
  const Record listed(box.sbx({"ps", "--json"}).out);
  CHECK(Strings{listed["id"], listed["outcome"], listed["background"]} == Strings{id, "running", "true"});
  CHECK(box.sbx({"wait", id, "--timeout", "50ms"}).code == 124);
  Process follower({"sbx", "logs", "-f", "--offset", "2", id}, box.launch);
  follower.await("rly\n");
  box.write("go", "");
  CHECK(box.sbx({"wait", id}).code == 3);
  CHECK(follower.finish().out == "rly\nlate\n");
  CHECK(box.sbx({"kill", id}).says_once("has ended"));

  const std::string stubborn = detached(box, "trap 'echo no' TERM; echo up; while :; do sleep 0.05; done");
  CHECK(logs_show(box, stubborn, "up"));
  CHECK(box.sbx({"kill", "--signal", "term", stubborn}).ok());
  CHECK(logs_show(box, stubborn, "no"));
  CHECK(box.sbx({"kill", "--grace", "10ms", stubborn}).ok());
  CHECK(box.sbx({"wait", stubborn}).code == 137);
  CHECK(box.sbx({"ps"}).out.empty());
}

PROMISE(native_user, "a background run outlives its terminal, and a refused one never detaches") {
  box.policy("[commands]\ndeny = ['mkdir']\nask = ['touch']");
  const Result refused = box.sbx({"run", "--detach", "--", "mkdir", "x"});
  CHECK((refused.code == 126 && refused.out.empty() && refused.says_once("refused")));
  box.launch.terminal = true;
  Process shell({"sh", "-c",
                 cat("sbx run --detach --name job -c '", until_told, "; touch done'; echo back; read line")},
                box.launch);
  shell.await("[y/N]");
  shell.send("y\n");
  shell.await("back");
  shell.signal_group(SIGHUP);
  shell.finish();
  box.launch.terminal = false;
  box.write("go", "");
  CHECK(box.sbx({"wait", "job"}).ok());
  CHECK(box.has("done"));
}

PROMISE(native_user, "output on disk is bounded, counted and without secrets") {
  box.launch.environment["DEPLOY_TOKEN"] = canary;
  const std::string id =
      detached(box, "yes | head -c 30000000; echo $DEPLOY_TOKEN end", {"-e", "DEPLOY_TOKEN"});
  CHECK(box.sbx({"wait", id}).ok());
  CHECK(std::stoi(box.outside(cat("du -sm ", box.state, "/runs")).out) <= 17);
  const Result result = box.sbx({"logs", id});
  CHECK(result.out.ends_with("y\n[REDACTED] end\n"));
  CHECK(result.says_once(cat("dropped ", 30'000'015 - result.out.size(), " bytes")));
  CHECK(box.sbx({"clean"}).out.empty());
  CHECK(box.sbx({"clean", "--older-than", "0s"}).out == cat("removed the log of ", id, '\n'));
  CHECK(box.sbx({"wait", id}).ok());
}

PROMISE(native_user, "clean drops only the homes whose workspace is gone") {
  box.allows("touch ~/kept");
  box.set_up("mkdir ../gone; cd ../gone; sbx run -- true; rmdir ../gone");
  CHECK(box.sbx({"clean", "--dry-run"}).out == cat("would remove the home of ", box.root, "/gone\n"));
  CHECK(Record(box.sbx({"clean", "--json"}).out)["kind"] == "home");
  CHECK(box.sbx({"clean"}).out.empty());
  box.allows("test -e ~/kept");
}

PROMISE(built_in_sandboxes, "a background terminal takes send and attach, and records only lengths") {
  const std::string id =
      detached(box, "while read -r line; do echo \"got $line at $(stty size)\"; done; exit 5", {"--pty"});
  CHECK(box.sbx({"send", id, "first"}).ok());
  CHECK(logs_show(box, id, "got first at 24 80"));
  box.launch.terminal = true;
  Process attached({"sbx", "attach", id}, box.launch);
  attached.await("got first");
  attached.resize(30, 100);
  CHECK(eventually([&] {
    attached.send("second\r");
    attached.await("got second at ");
    return attached.await("\r") == "30 100";
  }));
  attached.send("\x1d");
  CHECK(attached.finish().ok());
  Process again({"sbx", "attach", id}, box.launch);
  again.await("got second");
  again.send("\x04");
  CHECK(again.finish().code == 5);
  box.launch.terminal = false;
  const std::string log = box.sbx({"audit", "export"}).out;
  CHECK(mentions(log, R"("length":6)"));
  CHECK_FALSE(mentions(log, "first"));
}

PROMISE(native_user, "the excess of background runs is queued, and each runs once and in turn") {
  box.policy("[limits]\nbackground_runs = 2");
  Strings ids;
  for (int i = 0; i < 8; ++i)
    ids.push_back(detached(box, cat("echo ", i, " >>order; : >in", i, "; ", until_told,
                                    "; ls in* 2>/dev/null | wc -l >>counts; sleep 0.05; rm in", i)));
  CHECK(Strings{outcome_of(box, ids[1]), outcome_of(box, ids[2])} == Strings{"running", "waiting"});
  CHECK(box.sbx({"kill", ids[3]}).ok());
  box.write("go", "");
  for (const std::string& id : ids) CHECK(box.sbx({"wait", id}).code == (id == ids[3] ? 125 : 0));
  CHECK(box.outside("sort order | tr -d '\\n'; sort counts | tail -1").out == "01245672\n");
}

PROMISE(native_user, "retries repeat a failure, but no refusal and no interruption") {
  const std::string third_time = "echo try; echo >>tries; test $(wc -l <tries) -ge 3";
  box.flags = {"--retries", "5"};
  CHECK(box.run({"sh", "-c", third_time}).out == "try\ntry\ntry\n");
  const std::vector<Record> runs = box.audit();
  REQUIRE(runs.size() == 3);
  CHECK(Strings{runs[0]["exit_code"], runs[0]["attempt"], runs[0]["retry_of"], runs[2]["exit_code"]} ==
        Strings{"0", "3", runs[2]["id"], "1"});

  box.write("tries", "");
  const std::string id = detached(box, third_time, {"--retries", "1"});
  CHECK(Record(box.sbx({"wait", id, "--json"}).out)["attempt"] == "2");
  CHECK(box.sbx({"wait", "last"}).code == 1);

  box.write("input", "payload\n");
  box.flags = {"--retries", "1"};
  CHECK(box.outside(box.command_line({"sh", "-c", "cat; false"}) + " <input").out == "payload\npayload\n");
  CHECK(box.run({"sh", "-c", "cat; false"}, "payload").says_once("without the piped input"));

  box.policy("[commands]\ndeny = ['mkdir']");
  CHECK(box.run({"mkdir", "x"}).code == 126);
  CHECK(box.run({"sh", "-c", "exit 122"}).code == 122);
  Process interrupted = box.start("trap 'exit 1' TERM; echo up; while :; do sleep 0.02; done");
  interrupted.await("up");
  interrupted.signal(SIGTERM);
  CHECK(interrupted.finish().code == 1);
  CHECK(box.audit().size() == 12);
}

PROMISE(native_user, "200 background runs with random kills leave nothing behind") {
  box.policy("[limits]\nbackground_runs = 40");
  std::mt19937 random(7);
  Strings ids;
  for (int i = 0; i < 200; ++i) {
    ids.push_back(detached(box, cat("sleep 0.", random() % 4), i % 3 == 0 ? Strings{"--pty"} : Strings{}));
    if (random() % 4 == 0)
      box.sbx({"kill", "--signal", random() % 2 == 0 ? "KILL" : "TERM", ids[random() % ids.size()]});
    if (random() % 4 != 0) continue;
    // A host, a supervisor, an init or a command.
    std::vector<Descendant> all = descendants();
    if (!all.empty()) ::kill(all[random() % all.size()].pid, SIGKILL);
  }
  for (const std::string& id : ids) CHECK(box.sbx({"wait", id, "--timeout", "15s"}).code != 124);
  CHECK(eventually([] { return descendants().empty(); }));
  CHECK(box.sbx({"ps"}).out.empty());
  CHECK(box.outside(cat("find ", box.state, " -type s")).out.empty());
  CHECK(Record::lines(box.sbx({"audit", "--json", "--limit", "0"}).out).size() == 200);
  CHECK(box.sbx({"audit", "verify"}).ok());
}

PROMISE(built_in_sandboxes, "no command reaches a grant or a control socket") {
  box.accept_path_gaps("[commands]\nask = ['mktemp']");
  const std::string id = detached(box, until_told);
  box.run({"mktemp"});
  box.flags = {"--read", box.home, "--net", "open"};
  box.denies(cat("cd ", box.state, "/runs/", id, "; ",
                 python("from socket import *\nsocket(AF_UNIX, SOCK_SEQPACKET).connect('control-2')")),
             unless("host-sockets"));
  box.denies(cat("cat ", box.state, "/approvals/*.ask"));
  box.keeps(box.state + "/approvals",
            cat("cd ", box.state, "/approvals; sbx approvals grant $(basename *.ask .ask)"));
}

}  // namespace
}  // namespace sbx::test
