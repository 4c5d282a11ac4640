#include "core/audit/journal.hpp"

namespace sbx {
namespace {

constexpr Duration longest_wait{200};
constexpr Duration wait_after_failure{500};
constexpr Bytes largest_batch = 1 << 20;

}  // namespace

std::optional<Duration> Journal::add_waits(std::vector<pollfd>& /*waits*/) {
  if (recorder_.queued_size() == 0) return std::nullopt;
  if (!due_) due_ = Clock::now() + longest_wait;
  return std::chrono::ceil<Duration>(*due_ - Clock::now());
}

void Journal::work(std::span<const pollfd> /*waits*/) {
  const bool is_full = !is_backing_off_ && recorder_.queued_size() >= largest_batch;
  if (is_full || (due_ && Clock::now() >= *due_)) flush();
}

// A command that is running is not held to account for the log. The events stay queued, and go with the end.
void Journal::flush() {
  due_.reset();
  if (has_failed_) return recorder_.forget_queued();
  try {
    recorder_.flush();
    is_backing_off_ = false;
  } catch (const std::exception& failure) {
    trace(message_of(failure));
    is_backing_off_ = true;
    due_ = Clock::now() + wait_after_failure;
  }
}

}  // namespace sbx
