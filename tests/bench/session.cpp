#include "tests/bench/benchmarks.hpp"

namespace sbx::bench {
namespace {

void measure_session() {
  const Workbench bench;
  const std::string large = bench.make_large_workspace();
  const Strings plain = sbx_with({"run", "--session", "s", "--", "/bin/true"}),
                among_files =
                    sbx_with({"run", "--session", "s", "-C", large, "--profile", "agent", "--", "/bin/true"});
  const std::vector<double> medians = bench.race({bench.usual_bubblewrap(), plain, among_files}, 500);
  for (const std::string& workspace : {bench.workspace(), large})
    bench.time(sbx_with({"session", "end", "--workspace", workspace, "s"}));
  show("a run in a live session", medians[1], "ms");
  show_at_most("over the usual bubblewrap line", medians[1] / medians[0], "", 0.6);
  show_at_most("under agent among 500,000 files, over the first", medians[2] / medians[1], "", 1.2);
}

}  // namespace

extern const Benchmark session{"session", measure_session};

}  // namespace sbx::bench
