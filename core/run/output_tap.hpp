#pragma once

#include <chrono>

#include "core/audit/run_recorder.hpp"
#include "core/supervisor/relay.hpp"

namespace sbx {

// Keeps the command's output for replay, and holds it to its limit. Only a run that asks for either has one;
// any other writes to sbx's own streams directly.
class OutputTap {
 public:
  static bool is_needed(const Policy& policy) {
    return policy.audit.record.value || policy.limits.output.value != 0;
  }

  OutputTap(const Policy& policy, const RunFacts& facts, RunRecorder& recorder);

  StreamRelay& relay() { return relay_; }
  void begin() { began_ = std::chrono::steady_clock::now(); }
  // Gives the number of bytes that the limit held back.
  Bytes end();

 private:
  std::string_view pass(int stream, std::string_view bytes);

  const RunFacts& facts_;
  RunRecorder& recorder_;
  bool records_;
  std::optional<Bytes> room_;
  Bytes dropped_ = 0;
  OutputPiece screen_;
  std::chrono::steady_clock::time_point began_;
  StreamRelay relay_;
};

}  // namespace sbx
