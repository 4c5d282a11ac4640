#include "core/sys/files.hpp"
#include "tests/bench/benchmarks.hpp"
#include "tests/bench/minimal_listener.hpp"

namespace sbx::bench {
namespace {

Strings script_inside(const std::string& script) {
  return sbx_with({"run", "--backend", "native", "--", "sh", "-c", script});
}

void compare(const Workbench& bench, std::string_view what, const std::string& script, int rounds,
             double target) {
  const std::vector<double> medians = bench.race(
      {{"sh", "-c", script}, script_inside(script), {"sh", "-c", ":"}, script_inside(":")}, rounds);
  show(cat(what, ", outside"), medians[0], "ms");
  show_at_most("inside over that, start-up aside", (medians[1] - medians[3]) / (medians[0] - medians[2]), "",
               target);
}

void measure_execs() {
  const Workbench bench;
  const std::string script = "i=0; while [ $i -lt 2000 ]; do /bin/true; i=$((i + 1)); done";
  std::vector<double> outside, floor, inside;
  for (int round = 0; round < 9; ++round) {
    outside.push_back(bench.time({"sh", "-c", script}));
    floor.push_back(time_under_minimal_listener(bench, {"sh", "-c", script}));
    inside.push_back(bench.time(script_inside(script)) - bench.time(script_inside(":")));
  }
  show("2,000 programs, outside", median_of(outside), "ms");
  show("under a minimal listener, over that", median_of(floor) / median_of(outside), "");
  show("inside, over that, start-up aside", median_of(inside) / median_of(outside), "");
  show_at_most("inside, over the minimal listener", median_of(inside) / median_of(floor), "", 1.05);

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
  compare(bench, "grep -r", "grep -rc 'mutex.*lock' /usr/include | cat", 25, 1.08);
  compare(bench, "a pipe of 1 GB", "head -c 1G /dev/zero | cat", 15, 1.03);
}

void measure_landlock() {
  const Workbench bench;
  const auto under = [](const char* backend, const Strings& rest) {
    Strings argv = sbx_with({"run", "--backend", backend});
    argv.insert(argv.end(), rest.begin(), rest.end());
    return argv;
  };
  const std::vector<double> starts =
      bench.race({under("native", {"--", "true"}), under("landlock", {"--", "true"})}, 500);
  show("start-up", starts[1], "ms");
  show_at_most("over native's", starts[1] / starts[0], "", 1);

  bench.root().write("home/project/.env", "");
  bench.root().write("home/project/Makefile",
                     "app: a.o b.o c.o d.o main.o\n\tc++ $^ -o $@\nCXXFLAGS = -O1\n");
  bench.root().write("home/project/main.cpp", "#include <iostream>\nint main() { std::cout << 1; }\n");
  for (const char* name : {"a", "b", "c", "d"}) {
    bench.root().write(
        cat("home/project/", name, ".cpp"),
        cat("#include <algorithm>\n#include <map>\n#include <sstream>\n#include <vector>\nstd::string ", name,
            "(std::vector<std::string> all) { std::sort(all.begin(), all.end()); std::map<std::string, int> "
            "counts;\n"
            "for (auto& one : all) ++counts[one]; std::ostringstream text; text << counts.size(); return "
            "text.str(); }\n"));
  }
  for (const auto& [what, script] :
       {std::pair{"a C++ build", "make -B -j2"}, {"grep -r", "grep -rc 'mutex.*lock' /usr/include | cat"}}) {
    const std::vector<double> medians =
        bench.race({{"sh", "-c", script},
                    under("landlock", {"--", "sh", "-c", script}),
                    under("landlock", {"--deny", "**/.env", "--", "sh", "-c", script})},
                   9);
    show(cat(what, ", outside"), medians[0], "ms");
    show(cat(what, ", inside over outside"), medians[1] / medians[0], "");
    show("and with a deny pattern in the workspace", medians[2] / medians[0], "");
  }
}

}  // namespace

extern const Benchmark landlock{"landlock", measure_landlock};
extern const Benchmark inside{"inside", measure_inside};
extern const Benchmark execs{"execs", measure_execs};

}  // namespace sbx::bench
