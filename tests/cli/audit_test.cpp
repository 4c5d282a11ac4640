#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>

#include <csignal>

#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

// The public table, read without sbx.
Strings stored_events(const Fixture& box) {
  const SQLite::Database log(box.state + "/audit.db", SQLite::OPEN_READONLY, 5000);
  SQLite::Statement rows(log, "SELECT seq, record FROM events ORDER BY seq");
  Strings records;
  while (rows.executeStep()) {
    records.push_back(rows.getColumn(1).getString());
    CHECK(rows.getColumn(0).getString() == cat(records.size()));
  }
  return records;
}

Strings stored_types(const Fixture& box) {
  Strings types;
  for (const std::string& record : stored_events(box)) types.push_back(Record(record)["type"]);
  return types;
}

void check_chain(const Fixture& box) {
  std::string previous(64, '0');
  int seq = 0;
  for (const std::string& text : stored_events(box)) {
    const Record event(text);
    CHECK(event["prev"] == previous);
    CHECK(event["seq"] == cat(++seq));
    for (const char* field : {"v", "time", "type", "run"}) CHECK(event.has(field));
    previous = box.exec({"sha256sum"}, text).out.substr(0, 64);
  }
  CHECK(seq > 0);
}

USE_CASE("a run record has every field") {
  box.sbx({"run", "--tag", "job=a=b", "--", "mkdir", "made"});
  const Record run = box.audit().at(0);
  const Environment expected{{"cwd", box.workspace},
                             {"workspace", box.workspace},
                             {"argv", R"(["mkdir","made"])"},
                             {"risk", "medium"},
                             {"decision", "allow"},
                             {"allowed", "true"},
                             {"approved", "false"},
                             {"via", "cli"},
                             {"approver", "null"},
                             {"rule", "null"},
                             {"error", "null"},
                             {"backend", "native"},
                             {"tags/job", "a=b"},
                             {"outcome", "exited"},
                             {"exit_code", "0"},
                             {"signal", "null"}};
  for (const auto& field : expected) CHECK_MESSAGE(run[field.first] == field.second, field.first);
  for (const char* field : {"id", "user", "gaps", "duration_ms", "cpu_ms"}) CHECK(run[field] != "null");
  CHECK(std::stol(run["max_rss_kb"]) > 0);
  CHECK(run["policy_sha256"].size() == 64);
  CHECK(run["started"].size() == std::string_view("2026-01-31T09:30:00.123Z").size());
}

USE_CASE("audit lists runs newest first and is empty before any") {
  CHECK(box.audit().empty());
  for (const char* word : {"first", "second"}) box.sbx({"run", "--", "echo", word});
  const Result table = box.sbx({"audit"});
  CHECK(mentions(table.out, "echo first"));
  CHECK(mentions(table.out, "echo second"));
  CHECK_FALSE(mentions(table.out, "\x1b"));
  CHECK(box.audit().at(0)["argv/1"] == "second");
  CHECK(Record::lines(box.sbx({"audit", "--json", "--limit", "1"}).out).size() == 1);
}

USE_CASE("audit show finds a run by id or prefix or as this workspace's last") {
  box.sbx({"run", "--", "echo", "here"});
  const std::string id = box.audit().at(0)["id"];
  box.sbx({"run", "-C", box.other, "--", "echo", "there"});
  for (const std::string& name : Strings{id, id.substr(0, id.size() - 1), "last"}) {
    const Record shown(box.sbx({"audit", "show", name, "--json"}).out);
    CHECK(shown["id"] == id);
    CHECK(shown.texts("events", "type").at(0) == "run.start");
    CHECK(contains(shown.texts("events", "type"), "run.end"));
  }
  CHECK(mentions(box.sbx({"audit", "show", id}).out, "echo here"));
  const Result unknown = box.sbx({"audit", "show", "no-such-run"});
  CHECK(unknown.code == 1);
  CHECK(unknown.says_once("no-such-run"));
  CHECK(box.sbx({"audit", "show"}).code == 2);
}

USE_CASE("attempts that could not start leave records too") {
  box.sbx({"run", "--no-such-flag", "--", "true"});
  box.sbx({"run", "--policy", "absent.toml", "--", "true"});
  box.sbx({"run", "--backend", "none", "--require", "--", "true"});
  const std::vector<Record> runs = box.audit();
  CHECK(runs.size() == 3);
  for (const Record& run : runs) {
    CHECK(run["outcome"] == "failed");
    CHECK(run["error"] != "null");
  }
}

USE_CASE("the start is committed before the command starts and the end after it") {
  // Without a sandbox, the command's first act can be to copy the log.
  const std::string copy = cat("mkdir ../copy; cp ", box.state, "/audit.db* ../copy; echo ready; read line");
  Process running({"sbx", "run", "--backend", "none", "--approve", "--", "sh", "-c", copy}, box.launch);
  running.await("ready");
  CHECK(box.audit().at(0)["outcome"] == "running");
  CHECK_FALSE(contains(stored_types(box), "run.end"));
  running.finish();
  CHECK(stored_types(box).back() == "run.end");
  box.launch.environment["SBX_STATE_DIR"] = box.path("../copy");
  CHECK(box.audit().size() == 1);
}

USE_CASE("a run whose sbx died is lost and the log goes on") {
  Process running({"sbx", "run", "--", "sh", "-c", "echo ready; read line"}, box.launch);
  running.await("ready");
  running.signal(SIGKILL);
  running.finish();
  CHECK(eventually([&] { return box.audit().at(0)["outcome"] == "lost"; }));
  CHECK(box.sbx({"run", "--", "true"}).ok());
  check_chain(box);
}

USE_CASE("each event holds the hash of the one before") {
  box.write(box.user_policy, "[commands]\ndeny = ['touch']\nask = ['date']");
  box.sbx({"run", "--", "echo", "Stažené", "\xff", "\"\n"});
  box.sbx({"run", "--", "touch", "ran"});
  box.sbx({"run", "--approve", "--", "date"});
  for (const char* type : {"run.start", "run.end", "run.refused", "approval"}) {
    CHECK(contains(stored_types(box), type));
  }
  check_chain(box);
}

USE_CASE("runs that start at once on a new log all succeed and form one chain") {
  CHECK(box.outside("seq 16 | xargs -P 16 -n 1 sbx run -- true").ok());
  CHECK(box.audit().size() == 16);
  check_chain(box);
}

USE_CASE("bytes that are not UTF-8 are kept and control characters are not printed") {
  box.sbx({"run", "--", "true", "a\xff", "\x1b[2J"});
  const Record run = box.audit().at(0);
  CHECK(run["argv/1"] == "a\uFFFD");
  CHECK(run["argv_base64/1"] == "Yf8=");
  CHECK_FALSE(mentions(box.sbx({"audit"}).out + box.sbx({"audit", "show", "last"}).out, "\x1b"));
}

USE_CASE("the log is private and lies where the environment says") {
  const auto check_log_in = [&](const std::string& directory) {
    CHECK(box.sbx({"run", "--", "true"}).ok());
    CHECK(box.has(directory + "/audit.db"));
    CHECK(box.outside("find " + directory + " " + directory + "/audit.db* -prune -perm /077").out.empty());
  };
  check_log_in(box.state);
  box.launch.environment["XDG_STATE_HOME"] = box.path("../xdg");
  check_log_in("../xdg/sbx");
  box.launch.environment["SBX_STATE_DIR"] = box.path("../chosen");
  check_log_in("../chosen");
}

}  // namespace
}  // namespace sbx::test
