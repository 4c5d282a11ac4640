#pragma once

#include <string>
#include <string_view>

#include "core/base/json.hpp"
#include "core/base/units.hpp"

// The lines of an asciicast file, version 2: https://docs.asciinema.org/manual/asciicast/v2/
namespace sbx {

// From the run's record and its first output event.
std::string asciicast_header(const Json& run, const Json& first_output);
// A player is a terminal with no line discipline, so output that came through pipes needs carriage returns.
std::string asciicast_event(Duration at, std::string_view bytes, bool came_from_terminal);

}  // namespace sbx
