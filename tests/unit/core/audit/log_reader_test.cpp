#include "core/sys/files.hpp"
#include "tests/unit/core/audit/scratch_log.hpp"

namespace sbx::test {
namespace {

Time at_hour(int hour) { return Time(std::chrono::hours(hour)); }

struct SampleLog : ScratchLog {
  SampleLog() {
    RunFacts build = facts_for({"/usr/bin/make", "-j", "c++ \"all\""}, at_hour(1));
    build.id = "aa11";
    build.name = "build";
    build.tags = {{"ci", "yes"}, {"job", std::string(100, 'j')}};
    record(build);
    RunFacts push = facts_for({"git", "push"}, at_hour(2));
    push.id = "aa22";
    push.risk = Risk::high;
    push.tags = {{"ci", "no"}};
    recorder().not_started(push, {Refused{"denied"}});
    RunFacts check = facts_for({"make", "check"}, at_hour(3));
    check.id = "bb33";
    check.name = "build";
    check.backend = "landlock";
    check.place.workspace = "";
    record(check, exit_with(2));
    RunFacts lost = facts_for({"sleep", "9"}, at_hour(4));
    lost.id = "cc44";
    recorder().started_within(lost, 0);
  }

  std::string ids(RunFilter filter) const {
    if (!filter.since) filter.since = at_hour(1);
    Strings found;
    for (const Json& run : runs(filter)) found.push_back(text_field(run, "id"));
    return join(found, " ");
  }

  void index_or_not() const {
    SUBCASE("before they are indexed") {}
    SUBCASE("once they are indexed") { record_others(); }
  }
};

}  // namespace

TEST_CASE_FIXTURE(SampleLog, "filters select runs, newest first") {
  index_or_not();
  CHECK(ids({}) == "cc44 bb33 aa22 aa11");
  CHECK(ids({.limit = 2}) == "cc44 bb33");
  CHECK(ids({.since = at_hour(2), .until = at_hour(3)}) == "bb33 aa22");
  CHECK(ids({.risks = {"high"}}) == "aa22");
  CHECK(ids({.outcomes = {"refused", "lost"}}) == "cc44 aa22");
  CHECK(ids({.outcomes = {"running"}}).empty());
  CHECK(ids({.backends = {"landlock"}}) == "bb33");
  CHECK(ids({.programs = {"make"}}) == "bb33 aa11");
  CHECK(ids({.programs = {"make"}, .workspaces = {"/src/app"}}) == "aa11");
  CHECK(ids({.tags = {"ci"}}) == "aa22 aa11");
  CHECK(ids({.tags = {"ci=yes", "job=" + std::string(100, 'j')}}) == "aa11");
  CHECK(ids({.tags = {"ci=no", "job"}}).empty());
  CHECK(ids({.failed = true}) == "cc44 bb33 aa22");
  CHECK(ids({.grep = "git pu", .limit = 1}) == "aa22");
  CHECK(ids({.grep = "c++"}) == "aa11");
  CHECK(ids({.grep = "\"all\""}) == "aa11");
  CHECK(ids({.grep = "^make.*k$"}) == "bb33");
  CHECK(ids({.grep = "native"}).empty());
}

TEST_CASE_FIXTURE(SampleLog, "a run is named by its id, a prefix, its name, or as the last") {
  index_or_not();
  const LogReader log(directory);
  CHECK(log.resolve("aa11", {""}) == "aa11");
  CHECK(log.resolve("last", {"/src/app"}) == "cc44");
  CHECK(log.resolve("last", {""}) == "bb33");
  CHECK(log.resolve("build", {"/src/app"}) == "aa11");
  CHECK(log.resolve("build", {"/unknown"}) == "bb33");
  CHECK(mentions(failure_of([&] { log.resolve("aa", {""}); }), "more than one"));
  CHECK(mentions(failure_of([&] { log.resolve("zz", {""}); }), "no run has"));
  CHECK(mentions(failure_of([&] { log.resolve("", {""}); }), "no run has"));
  CHECK(mentions(failure_of([&] { log.resolve("last", {"/unknown"}); }), "this workspace"));
  const std::string other = text_field(runs().back(), "id");
  CHECK(log.resolve(other.substr(0, other.size() - 1), {""}) == other);
}

TEST_CASE_FIXTURE(ScratchLog,
                  "runs that started in the same millisecond are each listed once, across pages") {
  const int count = 4200;
  RunRecorder run = recorder();
  for (int i = 0; i < count; ++i)
    run.not_started(facts_for({std::to_string(i)}, at_hour(1)), {Refused{"no"}});
  const std::vector<Json> all = runs();
  REQUIRE(all.size() == count);
  for (int i = 0; i < count; ++i) REQUIRE(all[i]["argv"][0] == std::to_string(count - 1 - i));
}

TEST_CASE_FIXTURE(SampleLog, "the derived tables can be made again from the chain") {
  record_others();
  const std::vector<Json> before = runs();
  database().run_script(
      "DELETE FROM runs; DELETE FROM run_keys; DELETE FROM run_events; UPDATE head SET indexed_seq = 0");
  CHECK(runs() == before);
  record(facts_for({"newest"}));
  CHECK(database().number("SELECT count(*) FROM runs") == std::ssize(before) + 1);
  CHECK(runs({.until = at_hour(4)}) == before);
}

TEST_CASE_FIXTURE(SampleLog, "an edited record does not keep the others from being read or added") {
  database().run_script(R"(UPDATE events SET record = 'not JSON' WHERE seq = 1;
      UPDATE events SET record = json_set(record, '$.argv', 7, '$.tags', 'x', '$.risk', json('[]')) WHERE seq = 3)");
  CHECK(ids({}) == "cc44 bb33 aa22");
  record_others();
  CHECK(ids({}) == "cc44 bb33 aa22");
  CHECK(mentions(failure_of([&] { shown("aa11"); }), "does not hold the start"));
}

TEST_CASE_FIXTURE(ScratchLog, "reading a missing log finds nothing and creates nothing") {
  CHECK(runs().empty());
  CHECK_THROWS_AS(LogReader(directory).resolve("last", {""}), Error);
  CHECK(list_directory(scratch.path()).empty());
}

}  // namespace sbx::test
