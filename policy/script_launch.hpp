#pragma once

#include <optional>

#include "core/base/text.hpp"

namespace sbx {

// What to execute for ARGV, a shell that is given a script as its last word. That is ARGV itself, unless the
// script is longer than Linux lets one argument be, or its last directory is to be written to CD_DESCRIPTOR.
Strings argv_for_script(const Strings& argv, std::optional<int> cd_descriptor);

}  // namespace sbx
