#pragma once

#include <string>
#include <string_view>

#include "core/audit/record_view.hpp"
#include "core/base/json.hpp"
#include "core/base/text.hpp"

// What runs are looked up by. The log stores these, so a change to them is a change of its format.
namespace sbx {

enum class RunKey { any, id, name, workspace, program, risk, outcome, backend, tag, failed };

// "risk=high". A long value is replaced by its digest.
std::string run_key(RunKey kind, std::string_view value = {});
// A tag gives two: one for its name, and one for NAME=VALUE.
Strings keys_of(const Json& record);
// The same keys in two halves, straight from the events that hold a run's facts and its end.
Strings keys_of_facts(const RecordView& facts);
Strings keys_of_end(const RecordView& end);

}  // namespace sbx
