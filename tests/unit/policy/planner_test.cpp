#include "policy/planner.hpp"

#include "tests/unit/policy/risk/judging.hpp"

namespace sbx::judging {

TEST_CASE("an exec's paths in the linked home are judged as paths in the home") {
  Caller caller = test_caller();
  caller.state_dir = "/home/dev/.local/state/sbx";
  const PolicyPlanner planner(caller, {});
  const std::string homes = caller.state_dir + "/homes/0a1b";
  const auto risk_of_touch = [&planner](const std::string& file, const std::string& directory = "/") {
    ExecCall call;
    call.file = call.path = "/usr/bin/touch";
    call.argv = {"touch", file};
    call.directory = directory;
    return planner.judge_exec(call, {}, test_place()).risk;
  };
  CHECK(risk_of_touch(homes + "/linked/a") == Risk::medium);
  CHECK(risk_of_touch("a", homes + "/linked") == Risk::medium);
  CHECK(risk_of_touch(homes + "/linked/.bashrc") == Risk::high);
  CHECK(risk_of_touch(homes + "/linked2/a") == Risk::high);
  CHECK(risk_of_touch(homes + "/other/linked/a") == Risk::high);
}

}  // namespace sbx::judging
