#include <array>
#include "core/base/error.hpp"
#include "core/sys/files.hpp"
#include "tests/bench/benchmarks.hpp"

namespace sbx::bench {
namespace {

Strings script_inside(const std::string& script, bool records) {
  return sbx_with({"run", "-q", records ? "--undoable" : "--no-undo", "--approve", "-c", script});
}

// RESET comes before each, and is not timed.
void compare_recording(const Workbench& bench, std::string_view what, const std::string& reset,
                       const std::string& script, int rounds, double target) {
  std::array<std::vector<double>, 2> times;
  for (int round = 0; round < 2 * rounds; ++round) {
    const bool records = (round + round / 2) % 2 != 0;
    bench.time({"sh", "-ec", reset});
    times[records ? 1 : 0].push_back(bench.time(script_inside(script, records)));
  }
  show(what, median_of(times[0]), "ms");
  show_at_most("with changes recorded, over that", median_of(times[1]) / median_of(times[0]), "", target);
}

void measure_start_among_files() {
  const Workbench bench;
  bench.time({"sh", "-ec", "for d in $(seq 1000); do mkdir d$d; (cd d$d; touch $(seq 500)); done; sync"});
  const std::vector<double> medians =
      bench.race({sbx_with({"run", "--", "true"}), sbx_with({"run", "--undoable", "--", "true"})}, 500);
  show("a plain run among 500,000 files", medians[0], "ms");
  show_at_most("with changes recorded, over that", medians[1] / medians[0], "", 1.1);
}

void measure_cmake_build() {
  const Workbench bench;
  bench.root().write("home/project/.gitignore", "build/\n");
  bench.root().write(
      "home/project/CMakeLists.txt",
      "cmake_minimum_required(VERSION 3.22)\nproject(p CXX)\nfile(GLOB all *.cpp)\nadd_library(p ${all})\n");
  for (int i = 0; i < 24; ++i)
    bench.root().write(cat("home/project/", i, ".cpp"),
                       cat("#include <map>\n#include <string>\nint f", i,
                           "(std::map<std::string, int>& m) { return m[\"a\"]; }\n"));
  compare_recording(bench, "configuring and building with CMake", "rm -rf build",
                    "cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release && cmake --build build -j2", 7, 1.03);
}

void measure_npm_install() {
  const Workbench bench;
  bench.root().write("home/project/.gitignore", "node_modules/\n");
  bench.root().write("home/project/package.json",
                     R"({"dependencies": {"eslint": "8.57.0", "express": "4.19.2", "webpack": "5.91.0"}})");
  // The benchmark's home knows neither the registry nor its certificates.
  if (std::system(cat("cd ", bench.workspace(),
                      " && npm install --cache ../.npm --no-omit-lockfile-registry-resolved --ignore-scripts "
                      "--no-audit --no-fund --silent")
                      .c_str()) != 0)
    throw Error("npm cannot fill the cache");
  const std::string install = "npm ci --offline --ignore-scripts --no-audit --no-fund";
  compare_recording(bench, "an offline npm ci", "rm -rf node_modules", install, 7, 1.25);
  compare_recording(bench, "the same over an earlier one", "true", install, 7, 1.25);
}

void measure_undoing() {
  const Workbench bench;
  bench.time(
      {"sh", "-ec", "for d in $(seq 100); do mkdir -p src/$d; seq 100000 | split -l 1000 - src/$d/; done"});
  for (const auto& [what, script] :
       {std::pair{"deleted", "rm -r src"}, {"rewritten", "find src -type f | xargs sed -i 1d"}}) {
    std::vector<double> copies, undos;
    for (int round = 0; round < 5; ++round) {
      bench.time({"sync"});
      copies.push_back(bench.time({"cp", "-a", "src", cat("../", what, round)}));
      bench.time(script_inside(script, true));
      bench.time({"sync"});
      undos.push_back(bench.time({"sh", "-c", sbx_with({})[0] + " undo 2>&1"}));
    }
    show("cp -a of 10,000 files", median_of(copies), "ms");
    show_at_most(cat("undoing as many that were ", what, ", over that"), median_of(undos) / median_of(copies),
                 "", 2);
  }
}

// Dash's handler for SIGCHLD lacks SA_RESTART.
void measure_interruptions() {
  const Workbench bench;
  for (const auto& [what, script] :
       {std::pair{"an exec", "true & exec /bin/true"},
        {"one of nine writes", "true & for i in 1 2 3 4 5 6 7 8 9; do : >file; done"}}) {
    bench.root().write("home/project/try", cat("n=0; for i in $(seq 5000); do dash -c '", script,
                                               "' 2>/dev/null || n=$((n + 1)); done; echo $n >count"));
    bench.time(script_inside("bash try", true));
    show(cat(what, " that meets SIGCHLD fails with EINTR"),
         std::stod(read_file(bench.workspace() + "/count").value()) / 5, "in 1,000");
  }
}

}  // namespace

const Benchmark undo_start{"undo-start", measure_start_among_files},
    undo_build{"undo-build", measure_cmake_build}, undo_install{"undo-install", measure_npm_install},
    undo{"undo", measure_undoing}, eintr{"eintr", measure_interruptions};

}  // namespace sbx::bench
