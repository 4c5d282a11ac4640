#pragma once

#include <cstdint>
#include <string>

#include "cli/output/table.hpp"
#include "core/base/json.hpp"
#include "core/base/units.hpp"
#include "core/model/events.hpp"

// Parts of a run record, in words for people.
namespace sbx {

// "exit 2", "SIGKILL", "refused"
Cell outcome_cell(const Json& record);
Cell risk_cell(const Json& record);
// In local time.
std::string time_text(const Json& record, std::string_view key);
// A field in milliseconds, rounded: "812ms", "3.4s", "2m5s". Empty where it is null.
std::string duration_text(const Json& record, std::string_view key);

// Rounded: "812 bytes", "3.4K".
std::string size_text(Bytes size);
std::string short_id(std::string_view id);

// For a shell to read; but the script alone, where it is in an agent's wrapper.
std::string command_text(const Strings& argv);
// The same for a run, and without the shell that an agent's tool has put around it.
std::string command_of_run(const Json& record);
// The command of an exec event, marked if it was refused.
Cell exec_cell(const Json& exec);
// Empty where they were not recorded.
std::string changes_text(const Json& run);
// "a -> b", "12 paths in build/"; relative to WORKSPACE.
std::string change_subject(const FileChange& change, const std::string& workspace);
Cell change_cell(const FileChange& change, const std::string& workspace);
// An event of any type, in one line.
Cell event_cell(const Json& event);
// All of a record, a field to a line.
std::string field_lines(const Json& run);

}  // namespace sbx
