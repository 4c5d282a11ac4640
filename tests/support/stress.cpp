#include "tests/support/stress.hpp"

#include <sys/wait.h>

#include <csignal>
#include <map>
#include <random>

#include "core/audit/log_reader.hpp"
#include "core/audit/proof/verify.hpp"
#include "core/audit/run_record.hpp"
#include "core/sys/files.hpp"

namespace sbx::test {
namespace {

class StressRun {
 public:
  explicit StressRun(const Stress& stress) : stress_(stress), statuses_(stress.runs) {}

  StressResult go() {
    make_directories(stress_.workspace + "/ran");
    for (int run = 0; run < stress_.runs; ++run) {
      while (std::ssize(live_) >= stress_.writers) reap();
      live_[stress_.start({"run", "-q", "--name", cat('n', run), "--", "touch", cat("ran/", run)})] = run;
      // Not yet reaped, so the pid is still that child's.
      if (random_() % 8 == 0)
        ::kill(std::next(live_.begin(), std::ssize(live_) * (random_() % 100) / 100)->first, SIGKILL);
      if (run % (stress_.runs / 10) == 0 && verifier_ == 0) verifier_ = stress_.start({"audit", "verify"});
    }
    while (!live_.empty() || verifier_ != 0) reap();
    compare_with_log();
    return result_;
  }

 private:
  void reap() {
    int status = 0;
    const pid_t child = ::wait(&status);
    if (child < 0) throw system_error("wait for a run", errno);
    if (const auto log = status_of(stress_.state + "/audit.db-wal"))
      result_.largest_write_ahead_log = std::max(result_.largest_write_ahead_log, log->st_size);
    if (child == verifier_) {
      verifier_ = 0;
      ++result_.verified_meanwhile;
      if (status != 0) result_.complaints.emplace_back("the log did not verify while it was written");
    } else if (const auto found = live_.find(child); found != live_.end()) {
      statuses_[found->second] = status;
      live_.erase(found);
    }
  }

  void compare_with_log() {
    if (const auto fault = verify_log(stress_.state).fault) result_.complaints.push_back(fault->message);
    std::map<std::string, std::string> outcomes;
    LogReader(stress_.state).each_run({}, [&](const Json& record) {
      outcomes[text_field(record, "name")] += text_field(record, "outcome");
    });
    for (int run = 0; run < stress_.runs; ++run) {
      const std::string& outcome = outcomes[cat('n', run)];
      const bool has_run = exists(cat(stress_.workspace, "/ran/", run));
      const bool was_killed = statuses_[run] == SIGKILL;
      result_.acknowledged += statuses_[run] == 0 ? 1 : 0;
      result_.killed += was_killed ? 1 : 0;
      result_.lost += outcome == "lost" ? 1 : 0;
      const bool is_right = outcome == "exited"
                                ? has_run && (statuses_[run] == 0 || was_killed)
                                : was_killed && (outcome == "lost" || (outcome.empty() && !has_run));
      if (!is_right) {
        result_.complaints.push_back(cat("run ", run, has_run ? " ran" : " did not run",
                                         ", its wait status was ", statuses_[run], ", and the log says \"",
                                         outcome, '"'));
      }
    }
  }

  const Stress& stress_;
  std::vector<int> statuses_;
  std::map<pid_t, int> live_;
  pid_t verifier_ = 0;
  std::random_device random_;
  StressResult result_;
};

}  // namespace

StressResult stress_log(const Stress& stress) { return StressRun(stress).go(); }

}  // namespace sbx::test
