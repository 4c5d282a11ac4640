#include "core/base/error.hpp"
#include "core/sys/files.hpp"
#include "tests/bench/benchmarks.hpp"

namespace sbx::bench {
namespace {

void measure_hook() {
  const Workbench bench;
  const std::string file = bench.workspace() + "/edited";
  const auto payload_for = [&bench](const std::string& tool, const std::string& input) {
    std::string path = bench.root() / tool;
    replace_file(path, cat(R"({"session_id":"bench","cwd":")", bench.workspace(), R"(","tool_name":")", tool,
                           R"(","tool_input":)", input, '}'));
    return path;
  };
  const std::string shell = payload_for("Bash", R"({"command":"make -j8 test 2>&1 | tail -n 20"})");
  const std::string read = payload_for("Read", R"({"file_path":"edited"})");
  const std::string edit = payload_for("Edit", R"({"file_path":"edited"})");
  const Strings hook = sbx_with({"hook", "claude"});
  std::vector<double> shells, reads, befores, afters;
  replace_file(file, "first");
  for (int round = 0; round < 200; ++round) {
    shells.push_back(bench.time(hook, shell));
    reads.push_back(bench.time(hook, read));
    befores.push_back(bench.time(hook, edit));
    replace_file(file, cat(round));
    afters.push_back(bench.time(sbx_with({"hook", "claude", "--after"}), edit));
  }
  // A denial exits 0 too, but leaves nothing to undo.
  bench.time(sbx_with({"undo", "--session", "claude-bench"}));
  if (read_file(file) != "first") throw Error("the hook has not recorded the edits");
  show_at_most("a hook's answer to a command", median_of(shells), "ms", 5);
  show_at_most("to a read", median_of(reads), "ms", 5);
  show_at_most("before an edit", median_of(befores), "ms", 5);
  show_at_most("after it", median_of(afters), "ms", 5);
}

}  // namespace

extern const Benchmark hook{"hook", measure_hook};

}  // namespace sbx::bench
