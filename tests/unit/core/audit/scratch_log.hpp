#pragma once

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "core/audit/log_reader.hpp"
#include "core/audit/run_record.hpp"
#include "core/audit/run_recorder.hpp"
#include "core/base/digest.hpp"
#include "tests/support/temp_dir.hpp"

namespace sbx::test {

inline RunFacts facts_for(Strings argv, Time started = current_time()) {
  return {.id = new_run_id(),
          .started = started,
          .user = "dev",
          .place = {"/src/app/lib", "/src/app"},
          .argv = std::move(argv),
          .policy_sha256 = sha256_hex("policy"),
          .risk = Risk::medium,
          .decision = Decision::allow,
          .allowed = true,
          .backend = "native"};
}

inline RunEnd exit_with(int code) { return {Exited{code}, Usage{Duration(812), Duration(640), 51200}}; }

template <typename Work>
std::string failure_of(Work work) {
  try {
    work();
  } catch (const Error& failure) {
    return failure.message();
  }
  return "no failure";
}

// A log in a directory that does not exist yet.
struct ScratchLog {
  TempDir scratch;
  std::string directory = scratch / "state/sbx";
  std::string path = log_path(directory);
  AuditPolicy policy{.dir = {directory}};
  Caller caller;

  RunRecorder recorder() const { return {policy, caller}; }

  void record(const RunFacts& facts, const RunEnd& end = exit_with(0)) const {
    RunRecorder run = recorder();
    run.started_within(facts, 0);
    run.ended(facts, end);
  }

  // Enough to have all that came before them indexed.
  void record_others(int count = 40) const {
    RunRecorder run = recorder();
    for (int i = 0; i < count; ++i) {
      RunFacts facts = facts_for({"other"}, Time(Duration(i)));
      facts.place = {"/other", "/other"};
      facts.risk = Risk::low;
      facts.backend = "none";
      run.started_within(facts, 0);
      run.ended(facts, exit_with(0));
    }
  }

  std::vector<Json> runs(const RunFilter& filter = {}) const {
    std::vector<Json> found;
    LogReader(directory).each_run(filter, [&found](const Json& record) { found.push_back(record); });
    return found;
  }

  Json shown(const std::string& id) const {
    const LogReader log(directory);
    Json record = log.run(id);
    Json& events = record["events"] = Json::array();
    log.each_event(id, [&events](const Json& event) { events.push_back(event); });
    return record;
  }

  Database database() const { return {path, Database::Access::write, default_lock_timeout}; }

  // Checks the chain as another program would, and gives its length.
  std::int64_t checked_chain() const {
    Database log = database();
    std::string previous(64, '0');
    std::int64_t seq = 0;
    for (Database::Rows rows = log.query("SELECT seq, record FROM events ORDER BY seq"); rows.next();) {
      const Json event = Json::parse(rows.text(1));
      ++seq;
      REQUIRE((rows.number(0) == seq && event["seq"] == seq && event["v"] == 1 && event["prev"] == previous));
      previous = sha256_hex(rows.text(1));
    }
    CHECK(log.number("SELECT seq FROM head WHERE hash = ?", {previous}) == seq);
    return seq;
  }
};

}  // namespace sbx::test
