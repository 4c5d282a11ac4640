#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/json.hpp"
#include "core/base/text.hpp"

// A run's record is made from two of its events: the newest that holds its facts, and the newest that
// holds its end. They may be the same one.
namespace sbx {

// HAS tells whether the event has a field.
template <typename Has>
bool holds_facts(std::string_view type, const Has& has) {
  return (type.starts_with("run.") || type == "approval") && has("started");
}

template <typename Has>
bool holds_end(std::string_view type, const Has& has) {
  return type.starts_with("run.") && has("outcome");
}

bool holds_facts(const Json& event);
bool holds_end(const Json& event);

// For a run without an end, by the type of the event that holds its facts.
std::string_view unfinished_outcome(std::string_view type);
bool is_unfinished_outcome(std::string_view outcome);

// END is null for a run without one.
Json run_record(const Json& facts, const Json& end);
bool is_unfinished(const Json& record);
// The run that a session keeps for what its leftover processes do. It is nobody's command.
bool is_sessions_own(const Json& record);
// Ended in any way but with exit code 0.
bool has_failed(const Json& record);

}  // namespace sbx
