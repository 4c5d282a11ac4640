#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/arguments/command.hpp"

namespace sbx {

// Commands that `sbx --help` lists under one heading.
struct Topic {
  std::string_view heading;
  std::vector<const Command*> commands;
};

std::string_view version();
std::string version_line();
// Lists the commands of GROUP, such as "audit"; where that is empty, all of them under their headings.
std::string overview(std::span<const Topic> topics, std::string_view group);
std::string help_for(const Command& command);

}  // namespace sbx
