#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "core/audit/log_writer.hpp"
#include "core/audit/schema.hpp"
#include "core/sys/files.hpp"
#include "tests/unit/core/audit/scratch_log.hpp"

namespace sbx::test {
namespace {

// The child exits with 0 if WORK throws nothing.
template <typename Work>
pid_t in_child(Work work) {
  const pid_t child = ::fork();
  if (child != 0) return child;
  try {
    work();
  } catch (const std::exception& failure) {
    write_all(STDERR_FILENO, message_of(failure) + "\n");
    ::_exit(1);
  }
  ::_exit(0);
}

int status_after(pid_t child) {
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

struct Acknowledgements {
  Acknowledgements() {
    std::array<int, 2> ends{};
    REQUIRE(::pipe(ends.data()) == 0);
    reading.reset(ends[0]);
    writing.reset(ends[1]);
  }

  std::string next_id() const {
    std::string id = new_run_id();
    return ::read(reading.get(), id.data(), id.size()) == std::ssize(id) ? id : "";
  }

  Fd reading, writing;
};

struct TroubledLog : ScratchLog {
  // Writing, reading and checking all fail alike, and leave the file as it is.
  void check_refused(std::string_view cause) const {
    const auto before = read_file(path);
    CHECK(mentions(failure_of([&] { record(facts_for({"make"})); }), cause));
    CHECK(mentions(failure_of([&] { runs(); }), cause));
    CHECK(mentions(failure_of([&] { check_log(directory); }), cause));
    CHECK(read_file(path) == before);
  }
};

}  // namespace

TEST_CASE_FIXTURE(ScratchLog, "writers that start together on a missing log lose nothing") {
  constexpr int writers = 24, runs_each = 20;
  std::vector<pid_t> children(writers);
  for (pid_t& child : children) {
    child = in_child([&] {
      for (int i = 0; i < runs_each; ++i) record(facts_for({"make"}));
    });
  }
  for (int i = 0; i < 20; ++i) CHECK(runs({.outcomes = {"lost"}}).empty());
  for (const pid_t child : children) CHECK(status_after(child) == 0);
  CHECK(checked_chain() == 2 * writers * runs_each);
  CHECK(runs({.outcomes = {"exited"}}).size() == writers * runs_each);
}

TEST_CASE_FIXTURE(ScratchLog, "killed writers lose nothing that was acknowledged") {
  Acknowledgements pipe;
  std::vector<pid_t> children(8);
  for (pid_t& child : children) {
    child = in_child([&] {
      for (int i = 0; i < 200; ++i) {
        const RunFacts facts = facts_for({"make"});
        record(facts);
        write_all(pipe.writing.get(), facts.id);
      }
    });
  }
  pipe.writing.reset();
  Strings ids;
  for (const pid_t child : children) {
    for (int i = 0; i < 15; ++i) ids.push_back(pipe.next_id());
    ::kill(child, SIGKILL);
    status_after(child);
  }
  CHECK(checked_chain() >= 2 * std::ssize(ids));
  CHECK(runs({.outcomes = {"exited"}, .ids = ids}).size() == ids.size());
  CHECK(runs({.outcomes = {"running"}}).empty());
}

TEST_CASE_FIXTURE(ScratchLog, "a run is running while its sbx lives, and lost once that is killed") {
  Acknowledgements pipe;
  const RunFacts facts = facts_for({"sleep"});
  const pid_t child = in_child([&] {
    RunRecorder run = recorder();
    run.started_within(facts, 0);
    write_all(pipe.writing.get(), facts.id);
    ::sleep(60);
  });
  pipe.writing.reset();
  CHECK(shown(pipe.next_id())["outcome"] == "running");
  CHECK(runs({.failed = true}).empty());
  ::kill(child, SIGKILL);
  status_after(child);
  CHECK(shown(facts.id)["outcome"] == "lost");
  CHECK(runs().at(0)["outcome"] == "lost");
}

TEST_CASE_FIXTURE(ScratchLog, "short-lived writers keep the write-ahead log small") {
  off_t largest = 0;
  for (int i = 0; i < 150; ++i) {
    record(facts_for({"true"}));
    if (const auto status = status_of(path + "-wal")) largest = std::max(largest, status->st_size);
  }
  CHECK(largest > 0);
  CHECK(largest < 300'000);
}

TEST_CASE_FIXTURE(ScratchLog, "the log is private whatever the umask") {
  policy.durable.value = true;
  for (const mode_t mask : {0, 0277}) {
    policy.dir.value = scratch / std::to_string(mask);
    const mode_t saved = ::umask(mask);
    CHECK_NOTHROW(record(facts_for({"make"})));
    ::umask(saved);
    for (const std::string name : {"", "audit.db", "audit.db-wal", "audit.db-shm", "audit.lock"}) {
      struct stat status {};
      ::stat(cat(policy.dir.value, '/', name).c_str(), &status);
      CHECK((status.st_mode & 0777) == (name.empty() ? 0700 : 0600));
    }
  }
}

TEST_CASE_FIXTURE(ScratchLog, "a batch is one link in the chain for each event") {
  std::vector<Event> batch;
  batch.reserve(5000);
  while (batch.size() < 5000) batch.emplace_back(Literal("trust"), "");
  LogWriter(directory, false).append(batch);
  CHECK(checked_chain() == 5000);
  CHECK(database().number("SELECT indexed_seq FROM head") == 5000);
  CHECK(runs().empty());
}

TEST_CASE_FIXTURE(ScratchLog, "no seq is reused after the newest records are deleted") {
  record(facts_for({"make"}));
  database().run("DELETE FROM events");
  record(facts_for({"make"}));
  CHECK(database().number("SELECT min(seq) FROM events") == 3);
}

TEST_CASE_FIXTURE(TroubledLog, "a log from a newer sbx is left alone") {
  RunRecorder under_way = recorder();
  under_way.open();
  database().run(cat("PRAGMA user_version=", current_log_format + 1));
  CHECK(mentions(failure_of([&] { under_way.started_within(facts_for({"make"}), 0); }), "newer version"));
  check_refused("newer version");
}

TEST_CASE_FIXTURE(TroubledLog, "a damaged log is left alone") {
  record(facts_for({"make"}));
  SUBCASE("overwritten") { replace_file(path, std::string(9000, 'x')); }
  SUBCASE("emptied") { replace_file(path, ""); }
  SUBCASE("without its head") { database().run("DELETE FROM head"); }
  SUBCASE("without its events") { database().run("DROP TABLE events"); }
  check_refused("is damaged");
}

TEST_CASE_FIXTURE(TroubledLog, "another program's database is left alone") {
  scratch.write("state/sbx/audit.db", "");
  database().run("CREATE TABLE notes(text)");
  check_refused("not an audit log");
}

TEST_CASE_FIXTURE(ScratchLog, "a locked log is reported, and can still be read") {
  record(facts_for({"make"}));
  const Event event("trust", "");
  const auto append = [&] { LogWriter(directory, false, Duration(20)).append({&event, 1}); };
  {
    Database other = database();
    const Database::Transaction held(other, Database::Access::write);
    CHECK(mentions(failure_of(append), "is locked"));
    CHECK(runs().size() == 1);
  }
  {
    const LockFile other = LockFile::for_writing(directory);
    const LockFile::Turn held(other, default_lock_timeout);
    CHECK(mentions(failure_of(append), "is locked"));
  }
  CHECK_NOTHROW(append());
}

TEST_CASE_FIXTURE(ScratchLog, "a log that cannot grow is reported, and stays whole") {
  record(facts_for({"make"}));
  const pid_t child = in_child([&] {
    const rlimit size{100'000, 100'000};
    ::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &size);
    const std::string message = failure_of([&] { record(facts_for({std::string(200'000, 'x')})); });
    if (!mentions(message, "free some space")) throw Error(message);
  });
  CHECK(status_after(child) == 0);
  record(facts_for({"make"}));
  CHECK(checked_chain() == 4);
}

TEST_CASE_FIXTURE(ScratchLog, "a log that is removed during a run fails that run's end, and starts afresh") {
  const RunFacts facts = facts_for({"make"});
  RunRecorder run = recorder();
  run.started_within(facts, 0);
  ::unlink(path.c_str());
  record(facts_for({"next"}));
  CHECK(mentions(failure_of([&] { run.ended(facts, exit_with(0)); }), "moved or removed"));
  CHECK(checked_chain() == 2);
}

TEST_CASE_FIXTURE(ScratchLog, "the log's state is told without changing it") {
  CHECK(check_log(directory).format == 0);
  CHECK(!exists(directory));
  record_others(40);
  const LogState state = check_log(directory);
  CHECK(state.path == path);
  CHECK(state.format == current_log_format);
  CHECK(state.runs == 40);
  CHECK(state.events == 80);
  CHECK(state.size > 0);
  CHECK(checked_chain() == 80);
}

TEST_CASE_FIXTURE(ScratchLog, "a place that cannot hold the log is reported with the cure") {
  scratch.write("state", "");
  CHECK(mentions(failure_of([&] { recorder().open(); }), "SBX_STATE_DIR"));
  CHECK(mentions(failure_of([&] { check_log(directory); }), "SBX_STATE_DIR"));
}

}  // namespace sbx::test
