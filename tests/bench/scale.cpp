#include "tests/bench/workbench.hpp"

namespace sbx::bench {
namespace {

void measure_walks(const Workbench& bench) {
  const std::string large = bench.make_large_workspace();
  std::string patterns;
  for (int number = 0; number < 100; ++number)
    patterns +=
        std::array{cat("'**/*.key", number, "', "), cat("'**/secret", number, "*', "),
                   cat("'**/file", number, ".txt', "), cat("'**/private/*", number, "*', ")}[number % 4];
  const std::string policy = bench.root().write("patterns.toml", cat("filesystem.deny = [", patterns, ']'));
  const std::vector<double> medians =
      bench.race({{"find", large, "-name", ".env"},
                  sbx_with({"run", "-C", large, "--profile", "agent", "--", "true"}),
                  sbx_with({"run", "-C", large, "--profile", "agent", "--policy", policy, "--", "true"})},
                 9);
  show("find among 500,000 files", medians[0], "ms");
  show("a run there under agent, over that", medians[1] / medians[0], "");
  show("and with 100 ** patterns", medians[2] / medians[0], "");
}

void measure_scale() {
  const Workbench bench;
  for (const int count : {1, 1000, 8000}) {
    std::string hosts;
    for (int number = 0; number < count; ++number)
      hosts += cat(number % 4 == 0 ? "'*." : "'", "host", number, ".test', ");
    const std::string policy = bench.root().write("hosts.toml", cat("network.allow = [", hosts, ']'));
    show(cat("a run with ", with_noun(count, "allowed host")),
         bench.race({sbx_with({"run", "--policy", policy, "--", "true"})}, 15)[0], "ms");
  }
  measure_walks(bench);
}

}  // namespace

extern const Benchmark scale{"scale", measure_scale};

}  // namespace sbx::bench
