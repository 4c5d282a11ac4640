#pragma once

#include "core/model/denial.hpp"

namespace sbx {

// "read /data (2 files: a, b), by cat: not visible in the sandbox"
std::string headline_of(const Denial& denial);
// That, and the advice.
Strings lines_of(const Denial& denial);
Strings lines_of(const Explanation& explanation, bool has_failed);

}  // namespace sbx
