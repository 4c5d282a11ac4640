#pragma once

#include <string_view>

#include "policy/risk/rule.hpp"

namespace sbx::judging {

// The hazard of statements for a database (SQL, Redis, MongoDB), if they lose data or grant rights.
const Hazard* hazard_of_query(std::string_view statements);

}  // namespace sbx::judging
