#include "core/run/output_tap.hpp"

#include <sys/ioctl.h>

namespace sbx {

OutputTap::OutputTap(const Policy& policy, const RunFacts& facts, RunRecorder& recorder)
    : facts_(facts),
      recorder_(recorder),
      records_(policy.audit.record.value),
      relay_([this](int stream, std::string_view bytes) { return pass(stream, bytes); }) {
  if (policy.limits.output.value != 0) room_ = policy.limits.output.value;
  screen_.is_terminal = relay_.streams().has_own_terminal;
  if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0) {
    screen_.columns = size.ws_col;
    screen_.rows = size.ws_row;
  }
}

std::string_view OutputTap::pass(int stream, std::string_view bytes) {
  const std::string_view passed = bytes.substr(0, room_.value_or(bytes.size()));
  if (room_) *room_ -= passed.size();
  dropped_ += bytes.size() - passed.size();
  if (records_) {
    // It sees what is dropped too, or the limit could cut a secret so that its first part went unrecognised.
    OutputPiece piece = screen_;
    piece.is_error = stream == STDERR_FILENO;
    piece.at = std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - began_);
    piece.bytes = bytes;
    recorder_.queue_output(facts_, piece);
  }
  return passed;
}

Bytes OutputTap::end() {
  relay_.pause();
  if (records_) recorder_.end_output();
  return dropped_;
}

}  // namespace sbx
