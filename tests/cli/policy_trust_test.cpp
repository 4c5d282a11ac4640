#include "core/audit/database.hpp"
#include "core/base/digest.hpp"
#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

constexpr std::string_view loosening_policy = "env.set.GRANTED = 'yes'\ncommands.deny = 'false'\n";

bool grant_applies(const Fixture& box, const Strings& options = {}) {
  return box.sbx(Strings{"run"} + options + Strings{"printenv", "GRANTED"}).out == "yes\n";
}

std::vector<Record> trust_events(const Fixture& box) {
  Database log(box.state + "/audit.db", Database::Access::read, default_lock_timeout);
  Database::Rows rows =
      log.query("SELECT record FROM events WHERE record LIKE '%\"type\":\"trust\"%' ORDER BY seq", {});
  std::vector<Record> events;
  while (rows.next()) events.emplace_back(std::string(rows.text(0)));
  return events;
}

USE_CASE("a workspace's file loosens only from trust to untrust, and both are recorded") {
  const std::string file = box.write(".sbx.toml", loosening_policy);
  CHECK(box.sbx({"run", "true"}).says_once("`sbx policy trust`"));
  CHECK(!grant_applies(box));
  const Result trusted = box.sbx({"policy", "trust"});
  CHECK(mentions(trusted.out, sha256_hex(loosening_policy)));
  CHECK(mentions(trusted.out, "line 1: env.set.GRANTED = \"yes\"\n"));
  CHECK(!mentions(trusted.out, "commands.deny"));
  CHECK(grant_applies(box));
  CHECK(box.sbx({"policy", "untrust"}).ok());
  CHECK(!grant_applies(box));
  CHECK(Record(box.sbx({"policy", "untrust", "--json"}).out)["was_trusted"] == "false");

  const std::vector<Record> events = trust_events(box);
  REQUIRE(events.size() == 2);
  CHECK(events[0]["trusted"] == "true");
  CHECK(events[0]["path"] == file);
  CHECK(events[0]["sha256"] == sha256_hex(loosening_policy));
  CHECK(events[0].texts("keys") == Strings{"env.set"});
  CHECK(events[1]["trusted"] == "false");
  CHECK(box.audit().size() == 4);
}

USE_CASE("trust is in one content at one path") {
  box.write(".sbx.toml", loosening_policy);
  box.write(box.other + "/.sbx.toml", loosening_policy);
  box.set_up("sbx policy trust");
  CHECK(grant_applies(box));
  CHECK(!grant_applies(box, {"-C", box.other}));
  box.write(".sbx.toml", cat(loosening_policy, "# edited\n"));
  CHECK(!grant_applies(box));
}

USE_CASE("trust lists a change of profile, and rules and patterns that gain power") {
  box.write(box.user_policy, "profile = 'supervised'");
  box.write(".sbx.toml",
            "profile = 'default'\ncommands.ask = '*'\nrisk.rule = { match = 'a', level = 'low' "
            "}\nlimits.timeout = 5");
  box.launch.environment["SBX_POLICY"] = ".sbx.toml";
  const Record trusted(box.sbx({"policy", "trust", "--json"}).out);
  CHECK(trusted.texts("loosens", "key") == Strings{"profile", "commands.ask", "risk.rule"});
}

USE_CASE("trust lists an ask pattern, which may lift another file's denial") {
  box.write(".sbx.toml", "commands.ask = 'touch'");
  CHECK(mentions(box.sbx({"policy", "trust"}).out, "commands.ask"));
}

USE_CASE("the untrusted profile ignores trust, and says so") {
  box.write(".sbx.toml", loosening_policy);
  box.write(box.user_policy, "profile = 'untrusted'");
  CHECK(box.sbx({"policy", "trust"}).says_once("ignores `sbx policy trust`"));
  CHECK(Record(box.sbx({"policy", "show", "--json"}).out)["settings/env.set"] == "[]");
}

USE_CASE("a file that is missing or invalid cannot be trusted, but its trust can be ended") {
  CHECK(box.sbx({"policy", "trust"}).says_once("sbx policy init"));
  for (const char* text : {"profil = 'ci'", "audit.redact = '('", "sandbox.accept_gaps = 'x'"}) {
    box.write(".sbx.toml", text);
    const Result result = box.sbx({"policy", "trust"});
    CHECK(result.code == 1);
    CHECK(result.says_once(".sbx.toml:1"));
  }
  CHECK(!box.has(box.state + "/trust"));
  box.write(".sbx.toml", loosening_policy);
  box.set_up("sbx policy trust; echo broken > .sbx.toml; sbx policy untrust");
  box.write(".sbx.toml", loosening_policy);
  CHECK(!grant_applies(box));
}

USE_CASE("no record means no trust, unless audit.strict was off before") {
  box.write(".sbx.toml", cat(loosening_policy, "audit.strict = false"));
  box.write(box.state + "/audit.db/in-the-way", "");
  CHECK(box.sbx({"policy", "trust"}).says_once("was not trusted"));
  CHECK(!box.has(box.state + "/trust"));
  box.write(box.user_policy, "audit.strict = false");
  CHECK(box.sbx({"policy", "trust"}).says_once("not recorded"));
  CHECK(grant_applies(box));
}

USE_CASE("trust ends even if that cannot be recorded") {
  box.write(".sbx.toml", loosening_policy);
  box.set_up(cat("sbx policy trust; cd ", box.state, "; rm audit.db*; mkdir audit.db"));
  const Result result = box.sbx({"policy", "untrust"});
  CHECK(result.code == 1);
  CHECK(result.says_once("the trust has ended"));
  CHECK(Record(box.sbx({"policy", "show", "--json"}).out)["files/0/trusted"] == "false");
}

// Only this one command sees the directory at /etc.
Result under_ceiling(const Fixture& box, const Strings& arguments) {
  return box.exec(Strings{"bwrap", "--dev-bind", "/", "/", "--ro-bind", box.root + "/etc", "/etc", "sbx"} +
                  arguments);
}

USE_CASE("the ceiling shows in the policy, and a file beyond it is neither valid nor trusted") {
  box.write(box.root + "/etc/sbx/policy.toml",
            cat("network.mode = 'off'\nlimits.timeout = '1h'\ncommands.deny = 'false'\naudit.dir = '",
                box.other, "'"));
  const Record policy(under_ceiling(box, {"policy", "show", "--json"}).out);
  CHECK(policy["settings/limits.timeout/origin"] == "/etc/sbx/policy.toml:2");
  CHECK(under_ceiling(box, {"check", "false"}).code == 4);
  CHECK(under_ceiling(box, {"check", "--net", "open", "true"}).code == 1);
  CHECK(under_ceiling(box, {"policy", "check", "/etc/sbx/policy.toml"}).ok());

  box.write(".sbx.toml", "network.mode = 'open'");
  CHECK(under_ceiling(box, {"policy", "check"}).code == 1);
  CHECK(under_ceiling(box, {"policy", "trust"}).says_once("beyond the system's ceiling"));
  box.write(".sbx.toml", loosening_policy);
  CHECK(under_ceiling(box, {"policy", "trust"}).ok());
  CHECK(box.has(box.other + "/audit.db"));
}

}  // namespace
}  // namespace sbx::test
