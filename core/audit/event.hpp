#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/json.hpp"
#include "core/base/time.hpp"
#include "core/model/outcome.hpp"
#include "core/model/risk.hpp"
#include "core/redact/redactor.hpp"

namespace sbx {

// Text that is written in sbx's source, and so holds no secret.
struct Literal {
  consteval Literal(const char* literal) : text(literal) {}
  const char* text;
};

// An event on its way to the log. No setter takes a plain string, so text that has not been through the
// redactor cannot be stored. Empty text and empty optionals are stored as null.
class Event {
 public:
  using Table = std::vector<std::pair<Redacted, Redacted>>;

  // RUN is an id that sbx made; it is empty for an event that belongs to no run.
  Event(Literal type, std::string_view run);
  Event(Event&& other) noexcept;
  Event& operator=(Event&& other) noexcept;
  ~Event();

  void set_text(Literal key, const Redacted& text);
  void set_word(Literal key, Literal word);
  void set_list(Literal key, const std::vector<Redacted>& list);
  void set_table(Literal key, const Table& table);
  void set_number(Literal key, std::optional<std::int64_t> number);
  void set_flag(Literal key, bool flag);
  void set_time(Literal key, Time time);
  // Null unless it is a SHA-256 in hex.
  void set_digest(Literal key, std::string_view digest);
  void set_name(Literal key, std::optional<Risk> risk);
  void set_name(Literal key, std::optional<Decision> decision);
  void set_name(Literal key, const Outcome& outcome);
  // Takes over all of OTHER's fields but its type and run.
  void add_fields_of(const Event& other);

  // A copy of a stored RECORD, which was redacted when it was first written, for a prune that keeps its run.
  static Event carried(const Json& record);

  // Roughly, with what the allocator adds.
  Bytes memory() const;
  const Json& fields() const { return *fields_; }
  // The text to store as record SEQ, after the record whose hash is PREVIOUS.
  std::string record(std::int64_t seq, Time time, std::string_view previous) const;

 private:
  std::unique_ptr<Json> fields_;
};

}  // namespace sbx
