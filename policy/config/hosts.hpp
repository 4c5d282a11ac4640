#pragma once

#include <optional>
#include <string>
#include <string_view>

// Host patterns: NAME, *.NAME, *, ADDRESS or ADDRESS/BITS, each with an optional :PORT (before which IPv6
// needs brackets). Without a port they mean 80 and 443.
namespace sbx::config {

std::optional<int> parse_port(std::string_view text);
bool is_host_name(std::string_view text);
bool is_address(std::string_view text);
bool is_host_pattern(std::string_view text);

// Whether all that INNER matches is matched by OUTER. Names are never looked up.
bool host_covers(std::string_view outer, std::string_view inner);

}  // namespace sbx::config
