#include "core/audit/export.hpp"
#include "tests/unit/core/audit/scratch_log.hpp"

namespace sbx::test {

TEST_CASE_FIXTURE(ScratchLog, "a refusal or a failure to start is a warning in OTLP, and a wait is not") {
  RunFacts asked = facts_for({"deploy"});
  asked.allowed = false;
  RunRecorder run = recorder();
  run.waiting(asked, "approval");
  run.approval(asked, false, "grant");
  run.not_started(asked, {Refused{"no"}});
  record(facts_for({"missing"}), {FailedToStart{"not found", 127}});
  record(facts_for({"false"}), exit_with(1));

  Json request;
  export_log(directory, ExportFormat::otlp, std::nullopt,
             [&request](std::string_view line) { request = Json::parse(line); });
  Strings severities;
  for (const Json& entry : request["resourceLogs"][0]["scopeLogs"][0]["logRecords"])
    severities.push_back(text_field(entry, "severityText"));
  CHECK(join(severities, " ") == "INFO INFO WARN INFO WARN INFO INFO");
}

}  // namespace sbx::test
