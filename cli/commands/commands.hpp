#pragma once

#include <span>

#include "cli/arguments/command.hpp"

namespace sbx {

// In the order of `sbx --help`.
std::span<const Command* const> all_commands();

}  // namespace sbx
