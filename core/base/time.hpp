#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/units.hpp"

namespace sbx {

using Time = std::chrono::sys_time<Duration>;

Time current_time();

// "2026-01-31T09:30:00.123Z"
std::string format_time(Time time);
// "2026-01-31 10:30:00", in the user's time zone.
std::string format_local_time(Time time);

// "2026-01-31", "2026-01-31 09:30", "2026-01-31T09:30:00.123+01:00". Local time unless it names a zone.
std::optional<Time> parse_time(std::string_view text);
// Those, and "2h", "3 days ago", "now", "today", "yesterday" and "09:30". A day stands for its start.
std::optional<Time> parse_moment(std::string_view text, Time now);

}  // namespace sbx
