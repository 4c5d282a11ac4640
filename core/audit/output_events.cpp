#include "core/audit/output_events.hpp"

namespace sbx {
namespace {

// Each event counts with its own fields, so that a trickle of single bytes is bounded too.
constexpr Bytes most_kept = 8 << 20;
constexpr Bytes event_overhead = 200;

}  // namespace

void OutputEvents::take(const OutputPiece& piece, std::vector<Event>& events) {
  if (kept_ >= most_kept) {
    dropped_ += piece.bytes.size();
    return;
  }
  last_ = piece;
  last_.bytes = {};
  add(streams_[piece.is_error ? 1 : 0].feed(piece.bytes), piece.is_error, events);
}

void OutputEvents::finish(std::vector<Event>& events) {
  for (const bool is_error : {false, true}) {
    const Redacted rest = streams_[is_error ? 1 : 0].finish();
    // At the bound, what is held back may be the first part of a secret.
    if (dropped_ > 0) {
      dropped_ += rest.bytes().size();
    } else {
      add(rest, is_error, events);
    }
  }
  if (dropped_ > 0)
    events.emplace_back(Event("output", run_)).set_number("dropped", static_cast<std::int64_t>(dropped_));
}

void OutputEvents::add(const Redacted& data, bool is_error, std::vector<Event>& events) {
  if (data.bytes().empty()) return;
  Event& event = events.emplace_back(Event("output", run_));
  event.set_word("stream", is_error ? Literal("stderr") : Literal("stdout"));
  event.set_number("at_ms", last_.at.count());
  if (kept_ == 0) {
    event.set_number("columns", last_.columns);
    event.set_number("rows", last_.rows);
    event.set_flag("terminal", last_.is_terminal);
  }
  event.set_text("data", data);
  kept_ += data.bytes().size() + event_overhead;
}

}  // namespace sbx
