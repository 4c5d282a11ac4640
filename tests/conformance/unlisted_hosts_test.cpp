#include <csignal>

#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

std::vector<Record> waiting_questions(const Box& box) {
  return Record::lines(box.sbx({"approvals", "--json"}).out);
}

std::string await_question(const Box& box) {
  REQUIRE(eventually([&] { return !waiting_questions(box).empty(); }));
  return waiting_questions(box)[0]["id"];
}

PROMISE(built_in_sandboxes, "under ask, connections to an unlisted host wait for one answer") {
  const Servers servers(box);
  box.flags = {"--net", "ask"};
  const std::string get = "curl -sS " + servers.url("http", "/hello"),
                    other = "curl -sS " + servers.url("http", "/hello", "other.test");
  Process run =
      box.start(cat(get, " & ", get, " & wait; ", get, "; echo .; ", other, "; ", other, "; curl -sS ",
                    "--cacert ca.pem ", servers.url("https", "/hello"), " 2>&1 || true"));
  const std::string first = await_question(box);
  CHECK(waiting_questions(box).size() == 1);
  CHECK(waiting_questions(box)[0].texts("argv") == Strings{"connect", "api.test:" + servers.http});
  CHECK(servers.seen().empty());
  CHECK(box.sbx({"approvals", "grant", first}).ok());
  CHECK(run.await(".\n") == "hellohellohello");
  CHECK(box.sbx({"approvals", "reject", await_question(box)}).ok());
  const std::string told = cat("sbx: blocked other.test:", servers.http, ": it was not approved");
  run.await(told);
  run.await(told);
  await_question(box);
  CHECK(box.sbx({"approvals", "reject", "last"}).ok());
  run.await("access denied");
  CHECK(mentions(run.finish().err, "is waiting up to 1m for `sbx approvals grant " + first.substr(0, 8)));
  Strings answers;
  for (const Record& event : events_of_type(box, "approval"))
    answers.push_back(event["host"] + event["granted"]);
  CHECK(answers == Strings{cat("api.test:", servers.http, "true"), cat("other.test:", servers.http, "false"),
                           cat("api.test:", servers.https, "false")});
  CHECK(servers.seen() == "/hello \n/hello \n/hello \n");
}

PROMISE(self_made_sandboxes, "a question ends with its time or its run, and a late grant serves the next") {
  const Servers servers(box);
  const std::string get = "curl -sS " + servers.url("http", "/hello");
  box.flags = {"--net", "ask", "--wait-approval", "200ms"};
  CHECK(mentions(box.inside(get).out, "nobody approved it within 200ms"));
  const std::string id = Record::lines(box.sbx({"approvals", "--all", "--json"}).out).at(0)["id"];
  CHECK(box.sbx({"approvals", "grant", id}).ok());
  box.prints(get, "hello");

  box.flags = {"--net", "ask"};
  CHECK(mentions(box.inside(get + " -m 1").err, "the run ended before anybody allowed it"));
  CHECK(net_events(box).at(0)["allowed"] == "false");
}

PROMISE(native_user, "nothing denied or private is asked about, and a flood of questions is bounded") {
  const Servers servers(box);
  std::string pins;
  for (int i = 0; i < 100; ++i) pins += cat("'h", i / 10, i % 10, ".test' = '127.0.0.1', ");
  box.policy(
      cat("[network]\nmode = 'ask'\ndeny = ['api.test']\nhosts = {", pins, "'api.test' = '127.0.0.1'}"));
  box.inside(cat("curl -s ", servers.url("http", "/hello"), " || curl -s ",
                 servers.url("http", "/hello", "127.0.0.1")));
  CHECK(box.sbx({"approvals", "--all"}).out.empty());
  CHECK(servers.seen().empty());

  // A host that a flag adds leaves the policy's mode as it is.
  box.flags = {"--wait-approval", "100ms", "--allow-host", "other.test"};
  box.inside(
      cat("for i in 0 1 2 3 4 5 6 7 8 9; do curl -sZ --parallel-immediate \"http://h[${i}0-${i}9].test:",
          servers.http, "/\"; done"));
  CHECK(Record::lines(box.sbx({"approvals", "--all", "--json"}).out).size() == 64);
  CHECK(servers.seen().empty());
}

PROMISE(built_in_sandboxes, "allow adds a host to a live run, at any port, unless it is denied") {
  const Servers servers(box);
  servers.policy("deny = ['a.b.api.test']");
  box.flags = {"--allow-host", "api.test", "--name", "job"};
  const std::string both =
      cat("curl -sS ", servers.url("http", "/hello"), ' ', servers.url("http", "/hello", "other.test"));
  Process run = box.start(cat(both, " || echo blocked; read line; ", both));
  CHECK(run.await("blocked\n").empty());
  for (const char* host : {"api.test:", "other.test:"})
    CHECK(box.sbx({"allow", "job", host + servers.http}).ok());
  CHECK(box.sbx({"allow", "job", "a.b.api.test"}).says_once("network.deny covers it"));
  CHECK(box.sbx({"allow", "job", "@npm:read"}).says_once("cannot be added"));
  CHECK(box.sbx({"allow", "job", "no host"}).says_once("is not valid"));
  run.send("\n");
  CHECK(run.finish().out == "blocked\nhellohello");
  CHECK(events_of_type(box, "approval").at(1)["by"] == "allow");
  CHECK(box.sbx({"allow", "job", "other.test"}).says_once("has ended"));
}

PROMISE(self_made_sandboxes, "a host that is blocked while a run goes on is named at once, with the cure") {
  const Servers servers(box);
  box.flags = {"--allow-host", "other.test"};
  Process run({"sh", "-c",
               box.command_line({"sh", "-c", cat("curl -s ", servers.url("http", "/hello"), "; read line")}) +
                   " 2>&1"},
              box.launch);
  run.await("or run `sbx allow ");
  const std::string words = run.await("`");
  CHECK(box.outside("sbx allow " + words).ok());
  CHECK(words.ends_with(" api.test:" + servers.http));
}

PROMISE(self_made_sandboxes, "a session keeps the hosts that it was allowed, and learn finds them") {
  const Servers servers(box);
  box.flags = {"--session", "work", "--net", "ask"};
  const std::string get = "curl -sS " + servers.url("http", "/hello");
  Process first = box.start(get);
  CHECK(box.sbx({"approvals", "grant", await_question(box)}).ok());
  CHECK(first.finish().out == "hello");
  CHECK(box.sbx({"allow", "last", "other.test:" + servers.http}).ok());
  box.prints(cat(get, ' ', servers.url("http", "/hello", "other.test")), "hellohello");
  CHECK(box.sbx({"session", "end", "work"}).ok());
  CHECK(Record(box.sbx({"learn", "--session", "work", "--json"}).out).texts("network.allow") ==
        Strings{"api.test:" + servers.http, "other.test:" + servers.http});
}

PROMISE(built_in_sandboxes,
        "one recorded run of a job with three stages gives the policy under which it passes") {
  const Servers servers(box);
  servers.policy(cat("ca_file = '", servers.authority, "'"));
  const std::string rule = cat("GET a.b.api.test:", servers.http, "/hello");
  const std::string job = cat("curl -fsS ", servers.url("http", "/hello"), " && curl -fsS --cacert ca.pem ",
                              servers.url("https", "/hello", "other.test"), " && curl -fsS ",
                              servers.url("http", "/hello", "a.b.api.test"));
  CHECK_FALSE(box.inside(job).ok());
  box.flags = {"--net", "record", "--allow-http", rule, "--allow-push", "a.b.api.test/unused:x"};
  const Result recorded = box.inside(job);
  CHECK(recorded.out == "hellohellohello");
  CHECK(recorded.messages().empty());
  const Record learned(box.sbx({"learn", "--from", "last", "--json"}).out);
  CHECK(learned.texts("network.allow") == Strings{"api.test:" + servers.http, "other.test:" + servers.https});
  CHECK(learned.texts("network.http") == Strings{rule});
  CHECK(learned.texts("network.push") == Strings{"a.b.api.test/unused:x"});
  // The host's own services stay shut.
  CHECK_FALSE(box.inside("curl -fsS " + servers.url("http", "/hello", "127.0.0.1")).ok());

  box.flags = {"--policy", box.write("../other/learned.toml", learned["policy"])};
  box.prints(job, "hellohellohello");
  CHECK_FALSE(box.inside("curl -fsS " + servers.url("http", "/hello", "other.test")).ok());
}

PROMISE(built_in_sandboxes,
        "a port can be published under another number, even if the host has its own there") {
  const Servers servers(box);
  const std::string outside = free_port(), get = cat("curl -fsS http://127.0.0.1:", outside, "/page");
  box.flags = {"--publish", cat(outside, ':', servers.http)};
  box.write("page", "from inside");
  box.write("../other/page", "from the host");
  Process server =
      box.start(cat("echo started; read line; exec python3 -um http.server -b 127.0.0.1 ", servers.http));
  server.await("started");
  CHECK_FALSE(box.outside(get).ok());
  server.send("\n");
  server.await("Serving");
  CHECK(box.outside(get).out == "from inside");
  server.signal(SIGTERM);
  server.finish();
  box.flags = box.flags + Strings{"--publish", outside};
  CHECK(box.run({"true"}).says_once("is published twice"));
}

}  // namespace

}  // namespace sbx::test
