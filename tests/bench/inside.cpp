#include "tests/bench/benchmarks.hpp"

namespace sbx::bench {
namespace {

void compare(const Workbench& bench, std::string_view what, const std::string& script, int rounds,
             double target) {
  const std::vector<double> medians = bench.race(
      {{"sh", "-c", script}, sbx_with({"run", "--backend", "native", "--", "sh", "-c", script})}, rounds);
  show(cat(what, ", outside"), medians[0], "ms");
  show_at_most(cat(what, ", inside over outside"), medians[1] / medians[0], "", target);
}

void measure_execs() {
  const Workbench bench;
  compare(bench, "2,000 programs", "i=0; while [ $i -lt 2000 ]; do /bin/true; i=$((i + 1)); done", 9, 1.05);
}

}  // namespace

extern const Benchmark execs{"execs", measure_execs};

}  // namespace sbx::bench
