#include "cli/commands/commands.hpp"

#include <vector>

namespace sbx {

// Each is defined in the file of its name.

std::span<const Command* const> all_commands() {
  static const std::vector<const Command*> commands{};
  return commands;
}

}  // namespace sbx
