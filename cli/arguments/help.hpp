#pragma once

#include <span>
#include <string>

#include "cli/arguments/command.hpp"

namespace sbx {

std::string_view version();
std::string version_line();
// Lists the commands of GROUP, or all of them where it is empty.
std::string overview(std::span<const Command* const> commands, std::string_view group);
std::string help_for(const Command& command);

}  // namespace sbx
