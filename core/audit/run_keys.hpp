#pragma once

#include <string>
#include <vector>

#include "core/audit/record_view.hpp"
#include "core/base/json.hpp"
#include "core/base/time.hpp"

namespace sbx {

// What runs are looked up by. The log stores these, so a change to them is a change of its format.
enum class RunKey {
  any,
  id,
  name,
  workspace,
  program,
  risk,
  outcome,
  backend,
  tag,
  failed,
  day,
  attention,
  own,  // an undo, an apply or a session's own run, which is no command
  session,
  // These come from a run's other events.
  started,
  reached,
  file,  // each name on the way to a change, its extension, and an empty one
};

// "risk=high". A long value is replaced by its digest.
std::string run_key(RunKey kind, std::string_view value = {});
// They sort as the days do.
std::string day_key(Time time);

// A tag gives two: one for its name, and one for NAME=VALUE.
Strings keys_of(const Json& record);
// The same keys in two halves, straight from the events that hold a run's facts and its end.
Strings keys_of_facts(const RecordView& facts);
Strings keys_of_end(const RecordView& end);
// Those that any other event adds to its run.
Strings keys_of_event(const RecordView& event);
// Those that a run must have if a path of one of its changes matches PATTERN.
Strings keys_for_glob(std::string_view pattern);

// Whether KEYS has one of each list.
bool satisfies(const Strings& keys, const std::vector<Strings>& wanted);

// Where an event stands among its run's. One that a prune has carried forward keeps its first place.
std::int64_t place_in_run(const RecordView& event);

}  // namespace sbx
