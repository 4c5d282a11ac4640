#pragma once

#include <cstdint>
#include <string>

#include "cli/output/table.hpp"
#include "core/base/json.hpp"

// Parts of a run record, in words for people.
namespace sbx {

// "exit 2", "SIGKILL", "refused"
Cell outcome_cell(const Json& record);
Cell risk_cell(const Json& record);
// In local time.
std::string time_text(const Json& record, std::string_view key);
// A field in milliseconds, rounded: "812ms", "3.4s", "2m5s". Empty where it is null.
std::string duration_text(const Json& record, std::string_view key);

// All of a record that has its events, for `sbx audit show`.
std::string run_details(const Json& run, std::size_t width);

}  // namespace sbx
