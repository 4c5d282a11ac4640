#include "tests/bench/workbench.hpp"

namespace sbx::bench {
namespace {

void measure_review() {
  const Workbench bench;
  bench.time({"sh", "-ec", "for d in $(seq 1000); do mkdir d$d; (cd d$d; touch $(seq 100)); done; sync"});
  const std::vector<double> medians =
      bench.race({sbx_with({"run", "--", "true"}), sbx_with({"run", "--review", "--", "true"})}, 200);
  show("a plain run among 100,000 files", medians[0], "ms");
  show_at_most("--review, over that", medians[1] / medians[0], "", 2);
}

void measure_explain() {
  const Workbench bench;
  bench.root().write(
      "home/project/main.cpp",
      "#include <iostream>\n#include <map>\nint main() { std::cout << std::map<int, int>{{1, 2}}[1]; }\n");
  bench.root().write("home/project/main.c",
                     "#include <stdio.h>\nint main(void) { return puts(\"hello\"); }\n");
  for (const auto& [compiler, source] : {std::pair{"c++", "main.cpp"}, {"cc", "main.c"}}) {
    const std::string compile = cat(compiler, " -O2 ", source);
    const auto with = [&](const char* options) {
      return Strings{"sh", "-c", cat(sbx_with({})[0], " run ", options, " -- ", compile, " 2>&1")};
    };
    const std::vector<double> medians = bench.race({with(""), with("--explain")}, 20);
    show(compile, medians[0], "ms");
    show_at_most("--explain, over that", medians[1] / medians[0], "", 1.3);
  }
}

}  // namespace

extern const Benchmark review{"review", measure_review};
extern const Benchmark explain{"explain", measure_explain};

}  // namespace sbx::bench
