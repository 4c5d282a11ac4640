#include <set>

#include "core/audit/run_summaries.hpp"
#include "tests/unit/core/audit/scratch_log.hpp"

namespace sbx::test {

TEST_CASE_FIXTURE(ScratchLog, "summaries from the keys agree with the records") {
  const Strings programs{"/bin/make", "make2", "cc", std::string(40, 'p'), "\xff"};
  RunRecorder alive = recorder();
  for (std::size_t i = 0; i < 700; ++i) {
    RunFacts facts = facts_for({programs[i % programs.size()]}, Time(Duration(i / 3)));
    facts.risk = i % 7 == 0 ? Risk::high : Risk::low;
    if (i % 100 == 99) {
      recorder().started_within(facts, 0);
      continue;
    }
    alive.started_within(facts, 0);
    if (i % 100 != 50) alive.ended(facts, exit_with(static_cast<int>(i % 2)));
  }
  const auto line_of = [](const RunSummary& run) {
    return cat(format_time(run.started), run.program, run.risk, run.outcome, run.failed);
  };
  for (const RunFilter& filter : std::vector<RunFilter>{{},
                                                        {.failed = true},
                                                        {.risks = {"low"}},
                                                        {.outcomes = {"lost"}},
                                                        {.since = Time(Duration(50))},
                                                        {.grep = "cc"}}) {
    std::multiset<std::string> expected;
    std::multiset<std::string> found;
    for (const Json& run : runs(filter)) expected.insert(line_of(summary_of(run)));
    LogReader(directory).each_summary(filter, [&](const RunSummary& run) { found.insert(line_of(run)); });
    CHECK(!found.empty());
    CHECK(found == expected);
  }
}

}  // namespace sbx::test
