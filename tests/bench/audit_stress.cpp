#include "core/base/error.hpp"
#include "tests/bench/benchmarks.hpp"
#include "tests/support/stress.hpp"

namespace sbx::bench {
namespace {

void measure_audit_stress() {
  const Workbench bench;
  const test::StressResult result = test::stress_log(
      {.state = bench.home() + "/.local/state/sbx",
       .workspace = bench.workspace(),
       .start = [&bench](const Strings& arguments) { return bench.start(sbx_with(arguments)); },
       .writers = 64,
       .runs = 5000});
  show("acknowledged, of 5,000 runs by 64 writers", result.acknowledged, "runs");
  show("killed", result.killed, "runs");
  show("of those, started and shown as lost", result.lost, "runs");
  show("verified while being written", result.verified_meanwhile, "times");
  show_at_most("write-ahead log, at its largest", static_cast<double>(result.largest_write_ahead_log) / 1e6,
               "MB", 16);
  if (!result.complaints.empty()) throw Error(join(result.complaints, "; "));
}

}  // namespace

const Benchmark audit_stress{"audit-stress", measure_audit_stress};

}  // namespace sbx::bench
