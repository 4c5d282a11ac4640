#include "core/sys/files.hpp"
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

  // dash handles SIGCHLD without SA_RESTART, and this child ends just as its parent calls exec.
  bench.time(sbx_with(
      {"run", "--", "sh", "-c",
       "for i in $(seq 10000); do dash -c 'true & exec /bin/true' || echo; done >interrupted 2>/dev/null"}));
  show("execs that a racing signal interrupts",
       static_cast<double>(read_file(bench.workspace() + "/interrupted").value().size()) / 10, "in 1,000");
}

void measure_inside() {
  const Workbench bench;
  bench.root().write("home/project/main.cpp",
                     "#include <iostream>\n#include <regex>\n"
                     "int main() { std::cout << std::regex_match(\"a\", std::regex(\"a\")); }\n");
  compare(bench, "a compile", "c++ -O1 main.cpp", 7, 1.03);
  compare(bench, "grep -r", "grep -rc 'mutex.*lock' /usr/include | cat", 15, 1.03);
  compare(bench, "a pipe of 1 GB", "head -c 1G /dev/zero | cat", 15, 1.03);
}

}  // namespace

extern const Benchmark inside{"inside", measure_inside};
extern const Benchmark execs{"execs", measure_execs};

}  // namespace sbx::bench
