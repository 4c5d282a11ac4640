#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/audit/event.hpp"
#include "core/model/events.hpp"
#include "core/redact/stream_redactor.hpp"

namespace sbx {

// Turns a run's output into `output` events: redacted and bounded.
class OutputEvents {
 public:
  OutputEvents(const Redactor& redactor, std::string run)
      : run_(std::move(run)), streams_{StreamRedactor(redactor), StreamRedactor(redactor)} {}

  // Both add to EVENTS.
  void take(const OutputPiece& piece, std::vector<Event>& events);
  void finish(std::vector<Event>& events);

 private:
  void add(const Redacted& data, bool is_error, std::vector<Event>& events);

  std::string run_;
  std::array<StreamRedactor, 2> streams_;
  OutputPiece last_;
  Bytes kept_ = 0;
  Bytes dropped_ = 0;
};

}  // namespace sbx
