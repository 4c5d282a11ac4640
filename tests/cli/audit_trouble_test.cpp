#include <fcntl.h>
#include <spawn.h>

#include "core/audit/schema.hpp"
#include "core/sys/files.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/stress.hpp"

namespace sbx::test {
namespace {

Database log_of(const Fixture& box) {
  return {log_path(box.state), Database::Access::write, default_lock_timeout};
}

void check_nothing_runs(const Fixture& box, const Result& result, std::string_view cause) {
  CHECK(result.code == 125);
  CHECK(result.says_once(cause));
  CHECK_FALSE(box.has("ran"));
}

void check_log_is_refused(const Fixture& box, std::string_view cause) {
  const std::string before = box.read(log_path(box.state));
  check_nothing_runs(box, box.sbx({"run", "--", "touch", "ran"}), cause);
  for (const Strings& words : std::vector<Strings>{
           {"list"}, {"verify"}, {"seal"}, {"export"}, {"prune", "--before", "now", "--force"}}) {
    const Result result = box.sbx(Strings{"audit"} + words);
    CHECK(result.code == 1);
    CHECK(result.says_once(cause));
  }
  CHECK((box.read(log_path(box.state)) == before));
}

// SCRIPT finds the log on a disk of its own, which `fill` fills.
Result on_small_disk(Fixture& box, const std::string& script) {
  box.set_up("mkdir ../disk");
  box.launch.environment["SBX_STATE_DIR"] = box.path("../disk");
  box.program("fill", "cat /dev/zero >$SBX_STATE_DIR/filler 2>/dev/null");
  return box.exec({"unshare", "--map-root-user", "--mount", "sh", "-c",
                   "mount -t tmpfs -o size=1m none ../disk || exit\n" + script});
}

USE_CASE("a log from a newer sbx is refused by every command") {
  box.set_up("sbx run -- true");
  log_of(box).run("PRAGMA user_version=99");
  check_log_is_refused(box, "newer version");
}

USE_CASE("a log with damaged pages is refused by every command") {
  box.set_up("sbx run -- true");
  log_of(box).run("PRAGMA wal_checkpoint(TRUNCATE)");
  std::string bytes = box.read(log_path(box.state));
  std::fill(bytes.begin() + 2048, bytes.end(), 'x');
  box.write(log_path(box.state), bytes, 0600);
  check_log_is_refused(box, "is damaged");
}

USE_CASE("a locked log keeps one run from starting and gives another 122") {
  Process running({"sbx", "run", "--", "sh", "-c", "echo ready; read line; exit 7"}, box.launch);
  running.await("ready");
  Database log = log_of(box);
  const Database::Transaction held(log, Database::Access::write);
  running.send("\n");
  Process starting({"sbx", "run", "--", "touch", "ran"}, box.launch);
  CHECK(box.sbx({"audit", "verify"}).ok());
  const Result ended = running.finish();
  CHECK(ended.code == 122);
  CHECK(mentions(ended.err, "status 7"));
  check_nothing_runs(box, starting.finish(), "is locked");
}

USE_CASE("nothing runs while the disk is full, and the log goes on afterwards") {
  const Result result = on_small_disk(box, R"(sbx run -q --backend none -- true 2>/dev/null; ./fill
sbx run --backend none -- touch ran; status=$?
rm ../disk/filler; sbx run --backend none -- true 2>/dev/null && sbx audit verify; exit $status)");
  CHECK(result.code == 125);
  CHECK(mentions(result.err, "No space left"));
  CHECK_FALSE(box.has("ran"));
  CHECK(result.out.starts_with("ok"));
}

USE_CASE("a disk that fills during a run gives 122 and the real status") {
  const Result result =
      on_small_disk(box, R"(sbx run --backend none -e SBX_STATE_DIR -- sh -c './fill; exit 7'; status=$?
rm ../disk/filler; sbx audit verify >/dev/null && sbx audit --json; exit $status)");
  CHECK(result.code == 122);
  CHECK(mentions(result.err, "status 7"));
  CHECK(mentions(result.err, "No space left"));
  CHECK(Record(result.out)["outcome"] == "lost");
}

USE_CASE("the caller's limit on file size is a message, not a signal") {
  box.set_up("sbx run -- true");
  check_nothing_runs(box, box.exec({"prlimit", "--fsize=1000", "sbx", "run", "--", "touch", "ran"}),
                     "raise the limit");
  CHECK(box.sbx({"audit", "verify"}).ok());
}

TEST_CASE("a log in the first format lists, verifies, takes new runs and shrinks") {
  const std::string original = read_file(source_dir() + "/tests/fixtures/audit-format-1.db").value();
  const Fixture box;
  INFO(recent_commands());
  box.write(log_path(box.state), original, 0600);
  CHECK(box.audit().size() == 36);
  CHECK(Record(box.sbx({"audit", "--json", "--tag", "job=nightly"}).out)["argv/1"] == "Stažené");
  CHECK(box.outside("sbx audit verify; sbx audit seal >seal").ok());
  CHECK((box.read(log_path(box.state)) == original));
  const std::string records = box.sbx({"audit", "export"}).out;

  CHECK(box.outside("seq 8 | xargs -P 8 -n 1 sbx run -- true; sbx audit verify --seal seal").ok());
  CHECK(log_of(box).number("PRAGMA user_version") == current_log_format);
  CHECK(box.audit().size() == 44);
  CHECK(box.sbx({"audit", "export"}).out.starts_with(records));
  CHECK(box.outside("sbx audit prune --before 2999-01-01; sbx audit verify --seal seal").ok());
  CHECK(box.read(log_path(box.state)).size() < original.size() / 2);
}

USE_CASE("many writers and random kills lose nothing that was acknowledged") {
  const auto start = [&box](const Strings& arguments) {
    Strings words = Strings{"env", "-i", "-C", box.workspace};
    for (const auto& [name, value] : box.launch.environment) words.push_back(cat(name, '=', value));
    words = words + Strings{"sbx"} + arguments;
    std::vector<char*> argv(words.size() + 1);
    std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    const int error = ::posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw system_error("start sbx", error);
    return child;
  };
  const StressResult result = stress_log({box.state, box.workspace, start, 32, 400});
  CHECK(result.complaints == Strings());
  CHECK(result.acknowledged > 200);
  CHECK(result.killed > 0);
  CHECK(result.largest_write_ahead_log < 4'000'000);
}

}  // namespace
}  // namespace sbx::test
