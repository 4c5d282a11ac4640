#include <csignal>

#include "core/audit/log_writer.hpp"
#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

Strings names_found(const Fixture& box, const Strings& filter) {
  Strings names;
  const Result listed = box.sbx(Strings{"audit", "--json"} + filter);
  CHECK(listed.ok());
  for (const Record& run : Record::lines(listed.out)) names.push_back(run["name"]);
  CHECK(Record(box.sbx(Strings{"audit", "stats", "--json"} + filter).out)["runs"] == cat(names.size()));
  return names;
}

void run_three(Fixture& box) {
  box.sbx({"run", "--name", "one", "--tag", "ci=yes", "--", "echo", "hello world"});
  box.sbx({"run", "--name", "two", "--tag", "ci=no", "--", "false"});
  box.launch.directory = box.other;
  box.sbx({"run", "--name", "three", "--", "no-such-program"});
  box.launch.directory = box.workspace;
}

struct Piece {
  std::string_view data;
  std::int64_t at_ms = 0;
  bool is_error = false;
};

// Makes a run whose recording has exactly these pieces and times.
void record_pieces(const Fixture& box, const std::vector<Piece>& pieces, std::int64_t dropped = 0) {
  box.sbx({"run", "--", "true"});
  const std::string id = box.audit().at(0)["id"];
  const Redactor redactor({}, {});
  std::vector<Event> events;
  for (const Piece& piece : pieces) {
    Event& event = events.emplace_back(Event("output", id));
    event.set_text("stream", redactor.text(piece.is_error ? "stderr" : "stdout"));
    event.set_number("at_ms", piece.at_ms);
    event.set_text("data", redactor.text(piece.data));
  }
  events[0].set_number("columns", 100);
  events[0].set_number("rows", 30);
  events[0].set_flag("terminal", false);
  if (dropped > 0) events.emplace_back(Event("output", id)).set_number("dropped", dropped);
  LogWriter(box.state, false).append(events);
}

USE_CASE("every filter selects the same runs for the list and for stats") {
  run_three(box);
  const Record one = box.audit().at(2);
  const Strings all{"three", "two", "one"};
  const std::vector<std::pair<Strings, Strings>> cases{
      {{"--since", "2h"}, all},
      {{"--since", "yesterday"}, all},
      {{"--since", "2200-01-01"}, {}},
      {{"--until", "yesterday"}, {}},
      {{"--until", one["started"]}, {"one"}},
      {{"--risk", one["risk"], "--tag", "ci"}, {"two", "one"}},
      {{"--risk", "critical"}, {}},
      {{"--outcome", "failed"}, {"three"}},
      {{"--backend", one["backend"], "--outcome", "exited"}, {"two", "one"}},
      {{"--backend", "none"}, {}},
      {{"--program", "false", "--program", "/bin/echo"}, {"two", "one"}},
      {{"--workspace", "../other"}, {"three"}},
      {{"--tag", "ci=yes"}, {"one"}},
      {{"--grep", "o w"}, {"one"}},
      {{"--grep", "^f.*e$"}, {"two"}},
      {{"--failed"}, {"three", "two"}},
      {{"--limit", "1"}, {"three"}},
      {{"--limit", "0"}, all}};
  for (const auto& [filter, names] : cases) CHECK(names_found(box, filter) == names);
}

USE_CASE("audit stats counts by program, risk, outcome and day") {
  CHECK(box.sbx({"audit", "stats"}).out == "0 runs, 0 failed\n");
  run_three(box);
  CHECK(box.sbx({"audit", "stats", "--by", "outcome"}).out ==
        "3 runs, 2 failed\n\n"
        "RUNS  SHARE  FAILED  OUTCOME\n"
        "   2    67%       1  exited\n"
        "   1    33%       1  failed\n");
  box.launch.environment["TZ"] = "UTC";
  const Record stats(box.sbx({"audit", "stats", "--json"}).out);
  CHECK(stats.texts("by_program", "program") == Strings{"echo", "false", "no-such-program"});
  CHECK(stats["by_day/0/day"] == box.audit().at(0)["started"].substr(0, 10));
  CHECK(stats.has("by_risk/0/runs"));
}

USE_CASE("the audit commands take a bad value as wrong usage") {
  for (const Strings& words : std::vector<Strings>{{"stats", "--by", "user"},
                                                   {"tail", "-n", "many"},
                                                   {"replay", "last", "--speed", "0"},
                                                   {"replay", "last", "--speed", "2s"},
                                                   {"replay", "last", "--max-pause", "long"},
                                                   {"replay", "last", "--format", "gif"}}) {
    const Result result = box.sbx(Strings{"audit"} + words);
    CHECK(result.code == 2);
    CHECK(result.says_once("cannot be"));
  }
}

USE_CASE("the audit tables fit the terminal") {
  box.sbx({"run", "--", "echo", std::string(300, 'x')});
  box.sbx({"run", "--", std::string(100, 'y')});
  box.launch.terminal = true;
  box.launch.environment["NO_COLOR"] = "1";
  for (const std::size_t columns : {80U, 30U}) {
    for (const char* command : {"list", "stats", "tail"}) {
      const Result result = box.outside(cat("stty cols ", columns, "; sbx audit ", command));
      CHECK(mentions(result.out, "..."));
      for (const std::string_view line : split(result.out, '\n')) CHECK(line.size() <= columns + 1);
    }
  }
}

USE_CASE("audit tail prints the last events, and follows a log that does not exist yet") {
  CHECK(box.sbx({"audit", "tail"}).out == "");
  Process following({"sbx", "audit", "tail", "-f"}, box.launch);
  CHECK(!box.has(box.state));
  for (const char* word : {"first", "second"}) {
    box.sbx({"run", "--", "echo", word});
    following.await(cat("echo ", word));
    following.await("exit 0");
  }
  following.signal(SIGTERM);
  CHECK(following.finish().err == "");
  const std::vector<Record> last = Record::lines(box.sbx({"audit", "tail", "-n", "1", "--json"}).out);
  REQUIRE(last.size() == 1);
  CHECK(last[0]["type"] == "run.end");
  CHECK(box.sbx({"audit", "tail", "-n", "0"}).out == "");
  CHECK(box.outside("sbx audit tail -f | head -n 1").out.starts_with("SEQ"));
}

USE_CASE("audit replay gives a pipe the bytes as recorded, at once") {
  record_pieces(box, {{"a\x1b]0;t\a\xff\n"}, {"oops\n", 3'600'000, true}}, 2048);
  const Result result = box.sbx({"audit", "replay", "last", "--max-pause", "1h"});
  CHECK(result.out == "a\x1b]0;t\a\xff\noops\n");
  CHECK(result.says_once("lacks the last 2.0K"));
  CHECK(box.sbx({"audit", "replay", "last", "--stream", "stderr"}).out == "oops\n");
  const std::string shown = box.sbx({"audit", "show", "last"}).out;
  CHECK(mentions(shown, "9 bytes on stdout, 5 bytes on stderr, 2.0K more not recorded"));
  CHECK(!mentions(shown, "oops"));
}

USE_CASE("audit replay keeps a terminal's controls to itself unless told otherwise") {
  record_pieces(box, {{"\x1b[31mred\x1b]0;ti"}, {"tle\a!\n", 3'600'000}});
  box.launch.terminal = true;
  const Strings replay{"audit", "replay", "last"};
  const std::string safe = box.sbx(replay + Strings{"--max-pause", "1ms"}).out;
  CHECK(safe.starts_with("\x1b[31mred!\r\n\x1b[0m"));
  CHECK(mentions(safe, "--raw"));
  CHECK(box.sbx(replay + Strings{"--raw", "--speed", "1000"}).out == "\x1b[31mred\x1b]0;title\a!\r\n");

  Process waiting(Strings{"sbx"} + replay + Strings{"--max-pause", "1h"}, box.launch);
  waiting.await("red");
  waiting.signal(SIGINT);
  const Result interrupted = waiting.finish();
  CHECK(interrupted.code == 128 + SIGINT);
  CHECK(interrupted.out == "\x1b[31mred\x1b[0m\r\n");
}

USE_CASE("audit replay writes asciicast") {
  record_pieces(box, {{"a\n", 5}, {"\x1b[1m\xff", 1250}, {"late", 1200, true}});
  const std::string cast = box.sbx({"audit", "replay", "last", "--format", "asciicast"}).out;
  CHECK(cast.starts_with(R"({"version":2,"width":100,"height":30,"timestamp":)"));
  CHECK(cast.substr(cast.find('\n') + 1) == R"([0.005,"o","a\r\n"]
[1.250,"o","\u001b[1m�"]
[1.250,"o","late"]
)");
}

USE_CASE("a long recording is read whole and in order") {
  Strings lines;
  for (int i = 0; i < 1500; ++i) lines.push_back(cat(i, '\n'));
  std::vector<Piece> pieces;
  for (const std::string& line : lines) pieces.push_back({line});
  record_pieces(box, pieces);
  CHECK(box.sbx({"audit", "replay", "last"}).out == join(lines, ""));
}

USE_CASE("a run with no recording says how to get one") {
  box.sbx({"run", "--", "true"});
  const Result result = box.sbx({"audit", "replay", "last", "--format", "asciicast"});
  CHECK(result.code == 1);
  CHECK(result.out == "");
  CHECK(result.says_once("--record"));
}

USE_CASE("the ids and names of runs are completed") {
  box.sbx({"run", "--name", "nightly", "--", "true"});
  const std::string offered =
      box.exec({"fish", "-c", "sbx completions fish | source; complete -C 'sbx audit replay '"}).out;
  for (const std::string& word : Strings{"last", "nightly", box.audit().at(0)["id"]})
    CHECK(mentions(offered, word));
}

}  // namespace
}  // namespace sbx::test
