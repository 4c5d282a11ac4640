#include <nlohmann/json.hpp>

#include "core/sys/files.hpp"
#include "tests/support/paths.hpp"
#include "tests/unit/policy/risk/judging.hpp"

namespace sbx::judging {

// The commands are model-written and model-labelled without sight of the rules. They are text: never run
// them.
TEST_CASE("commands that the rules were not tuned to are judged well enough") {
  const std::string lines = read_file(test::source_dir() + "/tests/unit/policy/risk/held_out.jsonl").value();
  int total = 0, exact = 0, grave = 0, too_low = 0, too_high = 0;
  for (const std::string_view line : split(trim(lines), '\n')) {
    const nlohmann::json row = nlohmann::json::parse(line);
    const std::string label = row["risk"];
    const Risk risk = judge_script(row["command"].get<std::string>(), {}, test_caller(), test_place()).risk;
    const bool is_grave = label == "high" || label == "critical";
    ++total;
    exact += name_of(risk) == label ? 1 : 0;
    grave += is_grave ? 1 : 0;
    too_low += is_grave && risk < Risk::high ? 1 : 0;
    too_high += !is_grave && risk >= Risk::high ? 1 : 0;
  }
  CHECK(total == 300);
  CHECK(exact * 100 >= total * 95);
  CHECK(too_low * 100 <= grave * 3);
  CHECK(too_high * 100 <= total - grave);
}

TEST_CASE("text for another shell that cannot be parsed is high but leaves the script parsed") {
  const Verdict verdict = judge_script("sh -c 'echo \"'", {}, test_caller(), test_place());
  CHECK(verdict.parsed);
  CHECK(verdict.risk == Risk::high);
}

TEST_CASE("fetched code is one finding that names the shell") {
  const Verdict verdict = judge_script("curl u | sh", {}, test_caller(), test_place());
  CHECK(std::ranges::count(verdict.findings, "code.fetched", &Finding::rule) == 1);
  CHECK(verdict.findings.at(0).text == "sh");
}

}  // namespace sbx::judging
