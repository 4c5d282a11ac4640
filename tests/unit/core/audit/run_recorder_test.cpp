#include "core/audit/event.hpp"
#include "core/sys/files.hpp"
#include "tests/unit/core/audit/scratch_log.hpp"

namespace sbx::test {
namespace {

template <typename Text>
constexpr bool is_storable = requires(Event event, Text text) {
  event.set_text("key", text);
};
static_assert(is_storable<Redacted> && !is_storable<std::string> && !is_storable<const char*>);

std::string types_of(const Json& run) {
  Strings types;
  for (const Json& event : run["events"]) types.push_back(text_field(event, "type"));
  return join(types, " ");
}

}  // namespace

TEST_CASE_FIXTURE(ScratchLog, "a run's record has the documented fields") {
  RunFacts facts = facts_for({"make", "test"}, Time(Duration(1'769'851'800'123)));
  facts.id = "0123456789abcdef";
  facts.policy_sha256 = "";
  record(facts);
  CHECK(to_json_line(runs().at(0)) ==
        R"({"id":"0123456789abcdef","name":null,"started":"2026-01-31T09:30:00.123Z","user":"dev",)"
        R"("cwd":"/src/app/lib","workspace":"/src/app","argv":["make","test"],"risk":"medium",)"
        R"("decision":"allow","allowed":true,"approved":false,"via":"cli","approver":null,"rule":null,)"
        R"("error":null,"backend":"native","gaps":[],"policy_sha256":null,"tags":{},"outcome":"exited",)"
        R"("exit_code":0,"signal":null,"limit":null,"duration_ms":812,"cpu_ms":640,"max_rss_kb":51200,)"
        R"("output_dropped":null,"attempt":null,"retry_of":null,"attention":[],"changes":null,)"
        R"("session":null})");
  CHECK(checked_chain() == 2);
}

TEST_CASE_FIXTURE(ScratchLog, "the report and the log agree on every outcome") {
  for (const Outcome& outcome : std::vector<Outcome>{Exited{3}, Signalled{9}, TimedOut{}, LimitHit{"memory"},
                                                     FailedToStart{"not found", 127}}) {
    const RunFacts facts = facts_for({"make"});
    record(facts, {outcome, Usage{}});
    CHECK(to_json_line(runs({.ids = {facts.id}}).at(0)) == recorder().report(facts, {outcome, Usage{}}));
  }
  CHECK(runs({.outcomes = {"signalled"}}).at(0)["signal"] == 9);
  CHECK(runs({.outcomes = {"limit"}}).at(0)["limit"] == "memory");
}

TEST_CASE_FIXTURE(ScratchLog, "an attempt that does not start leaves one record") {
  const RunFacts refused = facts_for({"deploy"});
  const RunFacts failed{.id = new_run_id(), .started = current_time()};
  recorder().not_started(refused, {Refused{"denied"}});
  recorder().not_started(failed, {FailedToStart{"bad policy"}});
  CHECK(runs().size() == 2);
  CHECK(types_of(shown(refused.id)) == "run.refused");
  CHECK(shown(refused.id)["outcome"] == "refused");
  const Json run = shown(failed.id);
  CHECK(run["outcome"] == "failed");
  CHECK(run["error"] == "bad policy");
  for (const char* key : {"workspace", "risk", "backend", "exit_code", "duration_ms"})
    CHECK(run[key].is_null());
}

TEST_CASE_FIXTURE(ScratchLog, "a run's events are its own, whatever comes between them") {
  RunFacts facts = facts_for({"deploy"});
  RunRecorder run = recorder();
  run.approval(facts, true, "flag");
  record_others();
  CHECK(shown(facts.id)["outcome"] == "waiting");
  facts.approver = "flag";
  run.started_within(facts, 0);
  record_others();
  CHECK(shown(facts.id)["outcome"] == "running");
  run.queue_file(facts, "created", "/src/app/.git/commondir");
  facts.backend = "landlock";
  run.ended(facts, exit_with(0));
  for (int pass = 0; pass < 2; ++pass, record_others()) {
    CHECK(types_of(shown(facts.id)) == "approval run.start file run.end");
    CHECK(to_json_line(runs({.backends = {"landlock"}}).at(0)) == run.report(facts, exit_with(0)));
    CHECK(runs({.backends = {"native"}}).empty());
    CHECK(runs({.outcomes = {"running", "waiting", "lost"}}).empty());
  }
}

TEST_CASE_FIXTURE(ScratchLog, "an end whose start was not recorded is a whole record") {
  const RunFacts facts = facts_for({"make"});
  recorder().ended(facts, exit_with(0));
  CHECK(to_json_line(runs().at(0)) == recorder().report(facts, exit_with(0)));
}

TEST_CASE_FIXTURE(ScratchLog, "no secret reaches the files, a report or a message") {
  caller.environment["API_TOKEN"] = "hunter2";
  RunFacts facts = facts_for({"tool", "--password", "letmein", "hunter2\xff"});
  facts.name = facts.user = facts.rule = facts.place.directory = facts.place.workspace = "a hunter2";
  facts.tags = {{"hunter2", "hunter2"}, {"secret", "letmein"}};
  const RunEnd end{FailedToStart{"cannot run hunter2"}};
  RunRecorder run = recorder();
  run.approval(facts, true, "hunter2");
  run.started_within(facts, 0);
  run.queue_file(facts, "created", "/hunter2");
  run.ended(facts, end);
  std::string all = run.report(facts, end) + run.redacted("hunter2");
  for (const auto& entry : list_directory(directory))
    all += read_file(directory + "/" + entry.name).value_or("");
  CHECK(mentions(all, "--password"));
  CHECK(!mentions(all, "hunter2"));
  CHECK(!mentions(all, "letmein"));
  CHECK(list_field(runs().at(0), "argv").at(3) == "[REDACTED]\xff");
}

TEST_CASE_FIXTURE(ScratchLog, "invalid UTF-8 survives") {
  RunFacts facts = facts_for({"cat", "caf\xe9"});
  facts.place.workspace = "/src/\xff";
  facts.tags = {{"k\xfe", "v\xfd"}};
  record(facts);
  record_others();
  const Json run = runs({.workspaces = {"/src/\xff"}, .tags = {"k\xfe=v\xfd"}}).at(0);
  CHECK(run["argv"][1] == "caf\uFFFD");
  CHECK(run["argv_base64"][1] == to_base64("caf\xe9"));
  CHECK(run["workspace_base64"] == to_base64("/src/\xff"));
  CHECK(to_json_line(run) == recorder().report(facts, exit_with(0)));
  CHECK(runs({.workspaces = {"/src/\xfe"}}).empty());
}

TEST_CASE_FIXTURE(ScratchLog, "the hourly limit counts this workspace's launches in the last hour") {
  record(facts_for({"old"}, current_time() - std::chrono::minutes(61)));
  recorder().not_started(facts_for({"refused"}), {Refused{"denied"}});
  RunFacts elsewhere = facts_for({"elsewhere"});
  elsewhere.place.workspace = "/src/other";
  record(elsewhere);
  CHECK(recorder().started_within(facts_for({"first"}), 2));
  CHECK(recorder().started_within(facts_for({"second"}), 2));
  CHECK(!recorder().started_within(facts_for({"third"}), 2));
  CHECK(runs({.programs = {"third"}}).empty());
}

TEST_CASE_FIXTURE(ScratchLog, "a report needs no log") {
  CHECK(mentions(recorder().report(facts_for({"make"}), exit_with(0)), R"("outcome":"exited")"));
  CHECK(!exists(directory));
}

}  // namespace sbx::test
