#pragma once

#include "policy/risk/rule.hpp"

// One for each table file. A program's rules all stand in one of them.
namespace sbx::judging {

extern const Area build_area;
extern const Area cloud_area;
extern const Area container_area;
extern const Area database_area;
extern const Area file_area;
extern const Area git_area;
extern const Area network_area;
extern const Area package_area;
extern const Area shell_area;
extern const Area system_area;
extern const Area text_area;

}  // namespace sbx::judging
