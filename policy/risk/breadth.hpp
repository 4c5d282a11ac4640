#pragma once

#include <optional>
#include <string_view>

#include "policy/risk/zone.hpp"

namespace sbx::judging {

// If an allow PATTERN leaves all of a program's operands open, something of high risk that it thereby lets
// through, as a hazard's reason.
std::optional<std::string_view> risk_left_open_by(std::string_view pattern, const Caller& caller,
                                                  const Place& place);

}  // namespace sbx::judging
