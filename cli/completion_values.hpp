#pragma once

#include "core/base/text.hpp"

namespace sbx {

// The values that a placeholder in an option or operand stands for, where they can be listed.
Strings completion_values(std::string_view placeholder);

}  // namespace sbx
