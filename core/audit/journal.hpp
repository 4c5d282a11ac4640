#pragma once

#include <chrono>

#include "core/audit/run_recorder.hpp"
#include "core/base/error.hpp"
#include "core/base/messages.hpp"
#include "core/model/service.hpp"

namespace sbx {

// A run's way to the log, and what audit.strict makes of a failure there. While the command runs, it commits
// queued events in batches: a commit for each would slow a build down.
class Journal final : public Service {
 public:
  Journal(const AuditPolicy& policy, const Caller& caller)
      : recorder_(policy, caller), is_strict_(policy.strict.value) {}

  // For queueing and redacting, which cannot fail.
  RunRecorder& recorder() { return recorder_; }
  bool has_failed() const { return has_failed_; }

  // Under audit.strict a failure throws. Otherwise it is said once, and the run goes on unrecorded.
  template <typename Write>
  void record(Write write) {
    if (has_failed_) return;
    try {
      write(recorder_);
    } catch (const std::exception& failure) {
      has_failed_ = true;
      if (is_strict_) throw;
      warn(cat("this run is not recorded: ", message_of(failure)));
    }
  }

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;
  void pause() override { flush(); }
  // Does not wait for more.
  void flush();

 private:
  using Clock = std::chrono::steady_clock;

  RunRecorder recorder_;
  bool is_strict_;
  bool has_failed_ = false;
  bool is_backing_off_ = false;
  std::optional<Clock::time_point> due_;
};

}  // namespace sbx
