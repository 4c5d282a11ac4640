#include "cli/commands/commands.hpp"

#include <vector>

namespace sbx {

extern const Command run_command, doctor_command, audit_list_command, audit_show_command, completions_command;

std::span<const Command* const> all_commands() {
  static const std::vector<const Command*> commands{&run_command, &doctor_command, &audit_list_command,
                                                    &audit_show_command, &completions_command};
  return commands;
}

}  // namespace sbx
