#pragma once

#include "core/base/text.hpp"

// Files of items that each end in a zero byte, since a path may hold any other. No item is empty.
namespace sbx::box {

// Empty if the file cannot be read.
Strings read_list(const std::string& file);
// Throws.
void write_list(const std::string& file, const Strings& items);

}  // namespace sbx::box
