#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

USE_CASE("doctor shows the backends and the policy files and the log") {
  box.write(box.user_policy, "version = 1\n");
  const std::string project = box.snapshot(".");
  const Result result = box.sbx({"doctor", "--json"});
  CHECK(result.ok());
  const Record doctor(result.out);
  CHECK(doctor["ok"] == "true");
  CHECK(doctor.texts("backends", "name").at(0) == "native");
  CHECK(mentions(doctor["policy/files"], box.user_policy));
  CHECK(doctor["policy/error"] == "null");
  CHECK(doctor["audit/path"] == box.state + "/audit.db");
  CHECK(doctor["audit/error"] == "null");
  const std::string text = box.sbx({"doctor"}).out;
  for (const char* part : {"native", "landlock", "policy.toml", "audit.db"}) CHECK(mentions(text, part));
  CHECK(box.snapshot(".") == project);
}

USE_CASE("doctor says no to a bad policy and still looks at the rest") {
  box.write(box.user_policy, "[sandbox");
  const Result result = box.sbx({"doctor", "--json"});
  CHECK(result.code == 1);
  const Record doctor(result.out);
  CHECK(doctor["ok"] == "false");
  CHECK(mentions(doctor["policy/error"], "policy.toml"));
  CHECK(doctor["backends/0/works"] == "true");
}

USE_CASE("doctor says how limits are kept and how to get a cgroup") {
  const Record doctor(box.sbx({"doctor", "--json", "--memory", "64M"}).out);
  CHECK(doctor["limits/method"] == "watcher");
  CHECK(mentions(doctor["limits/cure"], "Delegate=yes"));
  CHECK(doctor["limits/temporary_bytes"] == cat(64 << 20));
  CHECK(mentions(box.sbx({"doctor"}).out, "watcher"));

  box.launch.environment["SBX_CGROUP"] = box.other;
  const Result result = box.sbx({"doctor", "--json"});
  CHECK(result.code == 1);
  CHECK(Record(result.out)["limits/method"] == "null");
  CHECK(mentions(Record(result.out)["limits/problem"], "not a version 2 cgroup"));
}

USE_CASE("doctor says no to a damaged log") {
  box.write(box.state + "/audit.db", std::string(4096, 'x'), 0600);
  const Result result = box.sbx({"doctor", "--json"});
  CHECK(result.code == 1);
  CHECK(Record(result.out)["audit/error"] != "null");
}

USE_CASE("wrong usage of a command other than run exits 2") {
  for (const Strings& words :
       std::vector<Strings>{{"docter"}, {"doctor", "--jsno"}, {"audit", "--limit", "x"}}) {
    const Result result = box.sbx(words);
    CHECK(result.code == 2);
    CHECK(result.messages().size() == 1);
  }
}

}  // namespace
}  // namespace sbx::test
