#pragma once

#include <span>

#include "cli/arguments/command.hpp"

namespace sbx {

struct Selection {
  const Command* command = nullptr;  // null if the words name none
  Strings rest;                      // the words after its name
};

Selection select_command(std::span<const Command* const> commands, const Strings& words);

// The command's own options, and --help.
std::vector<Option> options_of(const Command& command);

// Throws for wrong usage. With --help, operands are not checked.
Arguments parse_arguments(const Command& command, const Strings& words);

}  // namespace sbx
