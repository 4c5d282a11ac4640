#pragma once

#include "policy/risk/rule.hpp"

// One for each table file. A program's rules all stand in one of them.
namespace sbx::judging {

extern const Area file_area;
extern const Area shell_area;

}  // namespace sbx::judging
