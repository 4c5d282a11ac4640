#include <csignal>

#include "core/audit/schema.hpp"
#include "core/sys/files.hpp"
#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

std::unique_ptr<Process> start_live_run(const Fixture& box, const std::string& name) {
  auto run = std::make_unique<Process>(
      Strings{"sbx", "run", "--name", name, "-c", "uname >/dev/null; sleep 0.3; echo up; read go; id"},
      box.launch);
  run->await("up\n");
  return run;
}

USE_CASE("prune works while runs keep overlapping, and those that stay are whole") {
  box.set_up("sbx run -- true; sbx audit seal >seal");
  std::unique_ptr<Process> older = start_live_run(box, "0");
  for (int round = 1; round <= 3; ++round) {
    std::unique_ptr<Process> newer = start_live_run(box, cat(round));
    older->send("\n");
    older->finish();
    older = std::move(newer);
    const Record shown(box.sbx({"audit", "show", cat(round), "--json"}).out);
    box.set_up(
        "sbx run -- true; sleep 0.01; sbx audit prune --before now; sbx run --name after -- true; sbx audit "
        "verify --seal seal");
    const Record again(box.sbx({"audit", "show", cat(round), "--json"}).out);
    for (const char* field : {"seq", "time", "type"})
      CHECK(again.texts("events", field) == shown.texts("events", field));
    const std::vector<Record> runs = box.audit();
    REQUIRE(runs.size() == 2);
    CHECK(runs[0]["name"] + ' ' + runs[1]["outcome"] == "after running");
  }
  older->send("\n");
  CHECK(older->finish().ok());
  CHECK(Record(box.sbx({"audit", "--json", "--started", "uname"}).out)["exit_code"] == "0");
  Database(log_path(box.state), Database::Access::write, default_lock_timeout)
      .run_script(
          "DELETE FROM runs; DELETE FROM run_keys; DELETE FROM run_events; UPDATE head SET indexed_seq=0");
  CHECK(box.outside("sbx audit prune --before 1d; sbx audit verify; sbx audit export | sbx audit verify -")
            .ok());
  CHECK(box.audit().size() == 2);
}

USE_CASE("prune makes room on a disk that the log has filled") {
  box.set_up("mkdir ../disk");
  box.launch.environment["SBX_STATE_DIR"] = box.path("../disk");
  const Result result = box.exec({"unshare", "--map-root-user", "--mount", "sh", "-c",
                                  R"sh(mount -t tmpfs -o size=6m none ../disk || exit
word=$(seq 9000 | tr '\n' ' ')
while sbx run --backend none -- true "$word" 2>error; do :; done; cat error
cat /dev/zero >../disk/filler 2>/dev/null
sbx audit prune --before now >&2 && sbx run --backend none -- true "$word" && sbx audit verify)sh"});
  CHECK(mentions(result.out, "No space left"));
  CHECK(mentions(result.out, "ok: "));
}

USE_CASE("a prune that is stopped with Ctrl-Z holds up no run") {
  box.set_up("sbx run -- true; sbx run -- true; sleep 0.01");
  // The signal comes in the midst of its turn. In a group of its own, which the kernel lets stop.
  Process prune({"bash", "-c",
                 "set -m; strace -o /dev/null -e inject=pwrite64:signal=TSTP:when=20 sbx audit prune "
                 "--before now & read go"},
                box.launch);
  REQUIRE(eventually([] {
    return std::ranges::any_of(descendants(),
                               [](const Descendant& one) { return one.name == "sbx" && one.state == 't'; });
  }));
  box.set_up("sleep 0.3");
  CHECK(box.sbx({"run", "--", "true"}).ok());
}

USE_CASE("the log is pruned unasked, by size and by age") {
  box.write(box.user_policy, "audit.max_size = '400K'");
  box.set_up(
      "word=$(seq 3000 | tr '\\n' ' '); for i in $(seq 40); do sbx run --name n$i -- true \"$word\"; done");
  CHECK(status_of(log_path(box.state))->st_size < 500 << 10);
  CHECK(box.audit().at(0)["name"] == "n40");
  CHECK(box.audit().size() > 3);
  box.write(box.user_policy, "audit.max_age = '1s'");
  box.set_up("sleep 1.2; sbx run -- true");
  CHECK(box.audit().size() == 1);
  CHECK(mentions(box.sbx({"audit", "verify"}).out, "pruned up to"));

  Database(log_path(box.state), Database::Access::write, default_lock_timeout)
      .run("UPDATE events SET record=replace(record,'medium','low') || ' '");
  box.set_up("sleep 1.2");
  CHECK(box.sbx({"run", "--", "true"}).says_once("beyond its limits"));
  CHECK(mentions(box.sbx({"doctor"}).out, "beyond its limits"));
}

USE_CASE("a run under a clock that was ahead is neither the last, nor in a prune's or a limit's way") {
  box.write("ahead.c",
            "#include <time.h>\n#include <unistd.h>\n#include <sys/syscall.h>\n"
            "int clock_gettime(clockid_t id, struct timespec* t) { syscall(SYS_clock_gettime, id, t); if (id "
            "== CLOCK_REALTIME) t->tv_sec += 30000000; return 0; }");
  box.set_up("cc -shared -fPIC ahead.c -o ahead.so; LD_PRELOAD=$PWD/ahead.so sbx run --name ahead -- true");
  box.write(box.user_policy, "commands.max_per_hour = 1");
  CHECK(box.sbx({"run", "--name", "now", "--", "true"}).ok());
  CHECK(box.audit().at(1)["started"] > box.audit().at(0)["started"]);
  CHECK(Record(box.sbx({"audit", "show", "last", "--json"}).out)["name"] == "now");
  CHECK(Record(box.sbx({"audit", "--json", "--until", "now"}).out)["name"] == "now");
  box.set_up("sleep 0.01; sbx audit prune --before now");
  CHECK(box.audit().empty());
}

USE_CASE("the loss of one of the log's files is noticed") {
  const std::string log = log_path(box.state);
  box.set_up("sbx run -- true; sbx audit prune --before 2999-01-01; chmod 400 " + log + "-shm");
  for (const char* job : {"verify", "seal"}) CHECK(box.sbx({"audit", job}).says_once("audit.db-shm"));
  CHECK(box.sbx({"run", "--", "true"}).says_once("audit.db-shm"));
  box.set_up("chmod 600 " + log + "-shm; : >" + log);
  CHECK(box.sbx({"run", "--", "true"}).says_once("emptied"));

  box.set_up("rm " + log + "*");
  const std::unique_ptr<Process> run = start_live_run(box, "live");
  box.set_up("rm " + log + "-wal");
  run->send("\n");
  CHECK(run->finish().code == 122);
}

USE_CASE("output that sbx cannot write is a failure") {
  const Result result = box.exec({"sh", "-c", "sbx run --record -- seq 1000 >/dev/full"});
  CHECK(result.code == 1);
  CHECK(result.says_once("No space left"));
}

USE_CASE("a background run keeps its output when the disk fills") {
  box.set_up("mkdir -p " + box.state + "/runs");
  const Result result = box.exec({"unshare", "--map-root-user", "--mount", "sh", "-c",
                                  "mount -t tmpfs -o size=1m none " + box.state + R"(/runs || exit
sbx run -d --backend none --name job -- seq 900000 >/dev/null 2>&1; sbx wait job; sbx logs job | head -2)"});
  CHECK(mentions(result.out, "1\n"));
}

USE_CASE("a gateway that is stopped does not hold sbx") {
  Process run({"sbx", "run", "--allow-host", "a.test", "-c", "echo up; read go"}, box.launch);
  run.await("up\n");
  const std::vector<Descendant> all = descendants();
  const auto gateway = std::ranges::find(all, "sandbox-gateway", &Descendant::name);
  REQUIRE(gateway != all.end());
  ::kill(gateway->pid, SIGSTOP);
  run.send("\n");
  CHECK(run.finish().ok());
}

USE_CASE("floods of arguments and of directories stay within their bounds") {
  box.set_up("sbx run -- true");
  const auto peak_mb = [](const Process& process) {
    const std::string status = read_file(cat("/proc/", process.pid(), "/status")).value();
    return std::stol(status.substr(status.find("VmHWM:") + 6)) / 1024;
  };
  Process run({"sbx", "run", "-c",
               "echo up; read go; words=$(yes x | head -60000); for i in $(seq 40); do /bin/true $words; "
               "done; echo done; read go"},
              box.launch);
  run.await("up\n");
  {
    Database log(log_path(box.state), Database::Access::write, default_lock_timeout);
    const Database::Transaction held(log, Database::Access::write);
    run.send("\n");
    run.await("done\n");
    CHECK(peak_mb(run) < 100);
  }

  std::string script = cat("cd ", std::string(4000, 'a'), "\\n");
  while (script.size() < 1'100'000) script += "cd .\\n";
  Process check({"sbx", "check", "--batch"}, box.launch);
  check.send(cat(R"({"command": ")", script, "\"}\n"));
  check.await("decision");
  CHECK(peak_mb(check) < 250);
}

}  // namespace

}  // namespace sbx::test
