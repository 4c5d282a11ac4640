#include <cstdio>

#include "core/audit/log_follower.hpp"
#include "tests/unit/core/audit/scratch_log.hpp"

namespace sbx::test {
namespace {

std::string next_seqs(LogFollower& follower) {
  Strings seqs;
  for (const LogFollower::Entry& entry : follower.next()) seqs.push_back(cat(entry.seq));
  return join(seqs, " ");
}

}  // namespace

TEST_CASE_FIXTURE(ScratchLog, "a follower waits for the log, and goes on after a prune and a checkpoint") {
  LogFollower follower(directory, 10);
  CHECK(next_seqs(follower).empty());
  record_others(2);
  CHECK(next_seqs(follower) == "1 2 3 4");
  CHECK(next_seqs(follower).empty());
  record_others(1);
  Database writer = database();
  writer.run("DELETE FROM events WHERE seq<6");
  // The first column says whether a reader was in the way.
  CHECK(writer.number("PRAGMA wal_checkpoint(TRUNCATE)") == 0);
  CHECK(next_seqs(follower) == "6");
}

TEST_CASE_FIXTURE(ScratchLog, "a follower starts with its backlog, and reads a new log from the start") {
  record_others(2);
  LogFollower follower(directory, 1);
  CHECK(next_seqs(follower) == "4");
  REQUIRE(std::rename(directory.c_str(), (directory + ".old").c_str()) == 0);
  record_others(3);
  CHECK(next_seqs(follower) == "1 2 3 4 5 6");
}

}  // namespace sbx::test
