#include <csignal>
#include <list>

#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

std::string waiting_id(const Box& box, std::size_t count = 1) {
  REQUIRE(eventually([&] {
    return Record::lines(box.sbx({"audit", "--json", "--outcome", "waiting", "--limit", "0"}).out).size() ==
           count;
  }));
  return Record::lines(box.sbx({"approvals", "--json"}).out).at(0)["id"];
}

PROMISE(native_user, "a run waits for a grant or a rejection from elsewhere") {
  box.policy("[commands]\nask = ['touch']");
  box.flags = {"--wait-approval", "1m"};
  for (const std::string answer : {"reject", "signal", "grant"}) {
    Process run(box.command({"touch", "made"}), box.launch);
    const std::string id = waiting_id(box);
    answer == "signal" ? run.signal(SIGTERM) : void(box.sbx({"approvals", answer, id}));
    CHECK(run.finish().code == (answer == "grant" ? 0 : 126));
    CHECK(box.has("made") == (answer == "grant"));
  }
  CHECK(box.record()["approver"] == "grant");
  CHECK(box.sbx({"approvals", "grant", "last"}).says_once("no open request"));
  box.flags = {"--wait-approval", "100ms"};
  CHECK(mentions(box.run({"touch", "late"}).err, "nobody approved it within 100ms"));
  CHECK(box.record()["outcome"] == "refused");
  box.set_up(cat("rm -r ", box.state, "/approvals; touch ", box.state, "/approvals"));
  CHECK(box.run({"touch", "late"}).says_once("cannot be stored"));
  CHECK_FALSE(box.has("late"));
}

PROMISE(native_user, "a grant is bound to its command, directory and policy, and ends") {
  box.policy("[commands]\nask = ['touch']");
  box.repository();
  box.write("sub/file", "");
  const auto status = [&](const Strings& words) { return box.sbx(Strings{"run"} + words).code; };
  const Strings same{"--", "touch", "a"};
  CHECK(status(same) == 126);
  const std::string id = box.audit().at(0)["id"];
  CHECK(box.sbx({"approvals", "grant", id, "--for", "1h"}).ok());
  for (const Strings& other :
       {Strings{"--", "touch", "b"}, Strings{"-C", "sub"} + same, Strings{"--net", "open"} + same})
    CHECK(status(other) == 126);
  CHECK(status(same) + status(same) == 0);
  CHECK(box.sbx({"approvals", "revoke", id}).ok());
  CHECK(status(same) == 126);
  CHECK(box.sbx({"approvals", "grant", "last", "--for", "1ms"}).ok());
  CHECK(status(same) == 126);
}

PROMISE(native_user, "a run that is killed leaves no grant behind") {
  box.policy("[commands]\nask = ['touch']");
  const std::string id(trim(box.sbx({"run", "--detach", "--wait-approval", "1m", "--", "touch", "a"}).out));
  CHECK(eventually([&] { return box.sbx({"approvals", "grant", id}).ok(); }));
  box.sbx({"kill", id});
  box.sbx({"wait", id});
  CHECK(box.sbx({"approvals", "--json"}).out.empty());
}

PROMISE(native_user, "20 processes that race for one grant run the command once") {
  box.policy("[commands]\nask = ['mktemp']");
  for (const bool do_wait : {false, true}) {
    const Strings argv =
        Strings{"sbx", "run", "--wait-approval", do_wait ? "1m" : "0s", "--", "mktemp", "ran.XXXXXX"};
    if (!do_wait) box.set_up(join(argv, " ") + " || sbx approvals grant last");
    std::list<Process> racers;
    for (int i = 0; i < 20; ++i) racers.emplace_back(argv, box.launch);
    if (do_wait) {
      box.sbx({"approvals", "grant", waiting_id(box, 20)});
      waiting_id(box, 19);
      for (const Record& ask : Record::lines(box.sbx({"approvals", "--json"}).out))
        box.sbx({"approvals", "reject", ask["id"]});
    }
    CHECK(std::ranges::count_if(racers, [](Process& racer) { return racer.finish().ok(); }) == 1);
    CHECK(box.outside("ls ran.* | wc -l; rm ran.*").out == "1\n");
  }
}

PROMISE(native_user, "--host is off by default, always asks, and is recorded as such") {
  box.launch.environment["DEPLOY_TOKEN"] = canary;
  const Strings argv{"run",       "--host", "--require",
                     "--approve", "-c",     "echo $SBX_BACKEND$DEPLOY_TOKEN >../other/made"};
  CHECK(box.sbx(argv).says_once("sandbox.host_commands"));
  CHECK(box.sbx({"approvals", "grant", "last"}).code == 1);
  box.policy("[sandbox]\nhost_commands = true\n[commands]\nallow = ['*']\ndeny = ['mkdir']");
  CHECK(box.sbx({"run", "--host", "--", "mkdir", "x"}).says_once("commands.deny"));
  CHECK(box.sbx(argv).code == 126);
  CHECK_FALSE(box.has("../other/made"));
  CHECK(mentions(box.sbx({"approvals", "grant", "last"}).out, "NONE"));
  CHECK(box.sbx(argv).ok());
  CHECK(box.read("../other/made") == "host\n");
  CHECK(Strings{box.audit().at(0)["backend"], box.audit().at(0)["approver"]} == Strings{"host", "grant"});
  CHECK(box.sbx(argv).code == 126);
}

}  // namespace
}  // namespace sbx::test
