#pragma once

#include "policy/risk/role.hpp"
#include "policy/risk/rule.hpp"
#include "policy/risk/zone.hpp"

namespace sbx::judging {

// The hazard of doing ACCESS, one of the roles of a path, in ZONE. Null if it is harmless.
const Hazard* hazard_of_access(Role access, Zone zone);

}  // namespace sbx::judging
