#include "core/sys/files.hpp"
#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

Strings names_of(const Fixture& box, const Strings& filter) {
  Strings names;
  for (const Record& run : Record::lines(box.sbx(Strings{"audit", "--json"} + filter).out))
    names.push_back(run["name"]);
  return names;
}

USE_CASE("of 300 runs, just the four odd ones need attention") {
  box.write("Makefile", "all:\n\tmkdir -p build; echo >build/a\nclean:\n\trm -rf build\n");
  box.repository();
  // Stands for a script that pushes by force.
  box.write(box.user_policy,
            "[[risk.rule]]\nmatch = 'sleep 0'\nlevel = 'high'\nreason = 'stands for a force push'");
  box.program("release", "sleep 0");
  const Strings usual{"git status",   "git log -1", "make", "make clean", "ls", "grep -q none Makefile",
                      "echo >>notes", "git gc -q"};
  const std::map<int, std::pair<std::string, std::string>> odd{
      {40, {"blocked-host", "getent hosts registry.test"}},
      {120, {"nested-high-risk", "./release"}},
      {200, {"protected-path", "echo {} >.mcp.json"}},
      {280, {"dropped-setting", "git config core.pager cat"}}};
  for (int i = 0; i < 300; ++i) {
    const auto found = odd.find(i);
    // Under the agent's profile, that script would be stopped for an approval.
    const bool is_release = found != odd.end() && found->second.second == "./release";
    box.sbx({"run", is_release ? "--undoable" : "--profile=agent", "--name",
             found != odd.end() ? found->second.first : "usual", "-c",
             found != odd.end() ? found->second.second : usual[i % usual.size()]});
  }
  const std::vector<Record> listed = Record::lines(box.sbx({"audit", "--attention", "--json"}).out);
  REQUIRE(listed.size() == 4);
  for (const Record& run : listed) {
    CHECK(run.texts("attention") == Strings{run["name"]});
    CHECK(mentions(box.sbx({"audit", "--attention"}).out, run["name"]));
  }
  CHECK(
      mentions(box.sbx({"audit", "--attention", "--format", "markdown"}).out, "high risk, unasked: sleep 0"));
  CHECK(box.sbx({"audit", "verify"}).ok());
}

USE_CASE("in Markdown a CI step has its name, its programs and its changes") {
  const std::string script = "0b1c2d3e-1111-4222-8333-444455556666.sh";
  box.write(script, "mkdir out\ntouch out/report\necho done\n");
  box.sbx({"run", "--undoable", "--name", "build", "--", "bash", "-eo", "pipefail", script});
  const std::string summary = box.sbx({"audit", "--format", "markdown"}).out;
  CHECK(mentions(summary, "| Command | Name | Changes |\n"));
  CHECK(mentions(summary, "| `mkdir out; touch out/report` | `build` | 2 |\n"));
  CHECK(mentions(summary, "created out/report"));
}

USE_CASE("a model's command is shown without its agent's wrapper") {
  box.write(
      "claude",
      R"(source /tmp/snapshot.sh 2>/dev/null || true && { 'eval' 'true' || :; } && eval 'echo '"'"'a b'"'"'' < /dev/null && pwd -P >| /tmp/claude-9420-cwd)");
  box.write("gemini",
            "shopt -u nullglob; _bgpids_file=/tmp/pids\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\necho "
            "c\n)\n__code=$?\nexit $__code");
  box.program("agent", R"sh(bash -c "$(cat claude)"; bash -c "$(cat gemini)")sh");
  CHECK(box.sbx({"run", "--", "./agent"}).out == "a b\nc\n");
  const std::string shown = box.sbx({"audit", "show", "last"}).out;
  CHECK(mentions(shown, " (wrapped) echo 'a b'\n"));
  CHECK(mentions(shown, " (wrapped) echo c\n"));
  CHECK(mentions(box.sbx({"audit", "show", "last", "--json"}).out, "/tmp/snapshot.sh"));
}

USE_CASE("runs are found by their files and programs, in the log and in an export") {
  box.set_up(
      "mkdir src; sbx run --undoable --name python -c 'touch src/a.py; env uname'; sbx run --undoable --name "
      "moved -c 'mv src/a.py b.txt';"
      "sbx run --name direct -- uname; sbx run --name refused --profile readonly -- touch x || true; sbx "
      "audit export >../other/export");
  const auto check_all = [&box](const Strings& source) {
    CHECK(names_of(box, source + Strings{"--file", "*.py"}) == Strings{"moved", "python"});
    CHECK(names_of(box, source + Strings{"--file", "b.{txt,md}"}) == Strings{"moved"});
    CHECK(names_of(box, source + Strings{"--file", "src/*.txt"}) == Strings{});
    CHECK(names_of(box, source + Strings{"--file", "src/", "--started", "touch"}) == Strings{"python"});
    CHECK(names_of(box, source + Strings{"--started", "uname"}) == Strings{"direct", "python"});
    CHECK(Record(box.sbx(Strings{"audit", "stats", "--json", "--started", "touch"} + source).out)["runs"] ==
          "1");
    CHECK(mentions(box.sbx(Strings{"audit", "show", "moved"} + source).out, "a.py -> "));
  };
  check_all({});
  // So many later runs that these have been indexed.
  box.set_up("for i in $(seq 25); do sbx run -- true; done");
  check_all({});
  box.set_up("mv " + box.state + " ../other/state");
  check_all({"--from", "../other/export"});
  CHECK_FALSE(box.has(box.state));
  CHECK(box.exec({"sh", "-c", "sed 2d ../other/export | sbx audit --from -"}).says_once("not whole"));
  CHECK(box.exec({"sbx", "audit", "--from", "-"}, "seq,time\n").says_once("jsonl"));
  CHECK(box.exec({"sbx", "audit", "verify", "-"}, "").code == 1);
}

USE_CASE("a session's id can be a tag") {
  const std::string tag = "session=2a124e65-6da1-4c17-a3a9-edd0586aa5f4";
  box.sbx({"run", "--tag", tag, "--name", "tagged", "--", "true"});
  CHECK(names_of(box, {"--tag", tag}) == Strings{"tagged"});
}

}  // namespace

}  // namespace sbx::test
