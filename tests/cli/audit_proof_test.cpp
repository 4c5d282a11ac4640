#include "core/audit/database.hpp"
#include "core/base/time.hpp"
#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

std::string exported(const Fixture& box, const Strings& options = {}) {
  const Result result = box.sbx(Strings{"audit", "export"} + options);
  CHECK(result.ok());
  return result.out;
}

USE_CASE("verify says yes or names the first bad record") {
  CHECK(box.sbx({"audit", "verify"}).ok());
  CHECK(box.sbx({"audit", "seal"}).says_once("empty"));
  CHECK_FALSE(box.has(box.state));
  box.set_up("sbx run -- echo one; sbx run -- echo two");
  CHECK(box.sbx({"audit", "verify"}).out.starts_with("ok: records 1 to "));
  CHECK(Record(box.sbx({"audit", "verify", "--json"}).out)["ok"] == "true");
  Database(log_path(box.state), Database::Access::write, default_lock_timeout)
      .run("UPDATE events SET record=replace(record,'one','uno')");
  CHECK(box.sbx({"audit", "verify"}).out.starts_with("broken: record 1 was edited"));
  const Result result = box.sbx({"audit", "verify", "--json"});
  CHECK(result.code == 1);
  CHECK(Record(result.out)["problem"] == "edited");
  CHECK(Record(result.out)["seq"] == "1");
}

USE_CASE("an export and a seal verify on another machine") {
  box.set_up("sbx run -- true; sbx audit seal >seal; sbx audit export >log; sed '$d' log >cut");
  CHECK(box.outside("find " + box.state + "/audit.key -perm /077").out.empty());
  CHECK(Record(box.sbx({"audit", "verify", "--seal", "seal", "--json"}).out)["key_checked"] == "true");
  box.launch.environment["SBX_STATE_DIR"] = box.path("../elsewhere");
  const std::string key = Record(box.read("seal"))["public_key"];
  CHECK(box.sbx({"audit", "verify", "--seal", "seal", "log"}).says_once(key));
  CHECK(box.outside("cat log | sbx audit verify --seal seal --key " + key + " -").ok());
  CHECK(box.sbx({"audit", "verify", "--seal", "seal", "cut"}).code == 1);
  box.set_up("sbx run -- true; sbx audit seal >other-seal");
  CHECK(mentions(box.sbx({"audit", "verify", "--seal", "seal"}).out, "forged"));
  CHECK(box.sbx({"audit", "verify", "absent"}).says_once("absent"));
}

USE_CASE("a command cannot read the key that signs seals") {
  box.set_up("sbx run -- true; sbx audit seal");
  CHECK(box.exec({"test", "-r", box.state + "/audit.key"}).ok());
  CHECK(
      box.sbx({"run", "--approve", "--read", box.home, "--", "test", "-r", box.state + "/audit.key"}).code ==
      1);
}

USE_CASE("wrong usage of verify, prune and export is 2") {
  for (const Strings& words : std::vector<Strings>{{"prune"},
                                                   {"prune", "--before", "then"},
                                                   {"export", "--format", "xml"},
                                                   {"export", "--after", "-1"},
                                                   {"verify", "--after", "3"},
                                                   {"verify", "--seal", "x", "--key", "abc"}}) {
    CHECK(box.sbx(Strings{"audit"} + words).code == 2);
  }
}

USE_CASE("prune removes old runs, says so in the log, and warns a collector that is behind") {
  box.set_up("sbx run -- echo old; sleep 0.01");
  const Strings prune{"audit", "prune", "--before", format_time(current_time())};
  box.set_up("sbx run -- echo new");
  CHECK(box.sbx(prune + Strings{"--dry-run"}).out.starts_with("would prune 1 run "));
  CHECK(box.audit().size() == 2);
  CHECK(Record(box.sbx(prune + Strings{"--json"}).out)["runs"] == "1");
  CHECK(box.audit().size() == 1);
  CHECK(box.audit().at(0)["argv/1"] == "new");
  CHECK(box.sbx(prune).out == "nothing to prune\n");
  CHECK(Record::lines(exported(box)).back()["type"] == "prune");
  CHECK(box.sbx({"audit", "export", "--after", "0"}).says_once("pruned"));
  CHECK(box.outside("sbx audit verify; sbx audit export | sbx audit verify -").ok());
}

USE_CASE("prunes and runs go on side by side") {
  CHECK(box.outside("(seq 150 | xargs -P 3 -n 1 sbx run -- true || touch failed; touch done) &"
                    "until test -e done; do sbx audit prune --before now; sbx audit verify; done")
            .ok());
  CHECK_FALSE(box.has("failed"));
  for (const Record& run : box.audit()) CHECK(run["outcome"] == "exited");
}

USE_CASE("JSON Lines are the stored records, and resume after a seq") {
  box.sbx({"run", "--", "true", "Stažené", "\xff\n"});
  Database log(log_path(box.state), Database::Access::read, default_lock_timeout);
  std::string stored;
  for (Database::Rows rows = log.query("SELECT record FROM events"); rows.next();)
    stored += cat(rows.text(0), '\n');
  CHECK(exported(box) == stored);
  CHECK(exported(box, {"--after", "1"}) == stored.substr(stored.find('\n') + 1));
  CHECK(exported(box, {"--after", Record::lines(stored).back()["seq"]}).empty());
}

USE_CASE("a recorded run exports as asciicast") {
  box.sbx({"run", "--record", "--", "echo", "hello"});
  CHECK(Record::lines(exported(box, {"--format", "asciicast", "last"})).at(0)["version"] == "2");
  CHECK(box.sbx({"audit", "export", "--format", "asciicast"}).code == 2);
  CHECK(box.sbx({"audit", "export", "last"}).code == 2);
}

USE_CASE("CSV holds no formula and no control character") {
  for (const char* program : {"=1+1", "+1", "@x", "-1"})
    box.sbx({"run", "--", program, "a,\"b\"\r\n\x1b[2J\xff"});
  const std::string table = exported(box, {"--format", "csv"});
  CHECK(split(table, '\r').size() == split(table, '\n').size());
  const Result read = box.exec({"python3", "-c", R"(
import csv, json, sys
rows = list(csv.DictReader(sys.stdin, strict=True))
for row in rows:
    assert json.loads(row["record"])["seq"] == int(row["seq"])
    assert all(cell.isprintable() and not cell.startswith(tuple("=+-@")) for cell in row.values())
print(rows[0]["argv"]))"},
                               table);
  CHECK(read.out == R"('=1+1 $'a,"b"\r\n\x1b[2J\xff')"
                    "\n");
}

USE_CASE("OTLP is one request a line, with each record as a log record") {
  box.write(box.user_policy, "[commands]\ndeny = ['date']");
  box.sbx({"run", "--tag", "job=7", "--", "date", "-u"});
  const std::string stored(trim(exported(box)));
  const Record logs = Record::lines(exported(box, {"--format", "otlp"})).at(0).items("resourceLogs").at(0);
  CHECK(logs["resource/attributes/0/key"] == "service.name");
  const Record entry = logs.items("scopeLogs/0/logRecords").at(0);
  CHECK(entry["timeUnixNano"] ==
        cat(parse_time(Record(stored)["time"]).value().time_since_epoch().count(), "000000"));
  CHECK(entry["severityNumber"] == "13");
  CHECK(entry["eventName"] == "sbx.run.refused");
  CHECK(entry["body/stringValue"] == stored);
  Environment values;
  for (const Record& attribute : entry.items("attributes")) values[attribute["key"]] = attribute["value"];
  CHECK(values["sbx.seq"] == R"({"intValue":"1"})");
  CHECK(values["sbx.allowed"] == R"({"boolValue":false})");
  CHECK(values["sbx.argv"] == R"({"arrayValue":{"values":[{"stringValue":"date"},{"stringValue":"-u"}]}})");
  CHECK(values["sbx.tags"] == R"({"kvlistValue":{"values":[{"key":"job","value":{"stringValue":"7"}}]}})");
}

}  // namespace
}  // namespace sbx::test
