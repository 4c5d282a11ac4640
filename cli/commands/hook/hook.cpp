#include "cli/commands.hpp"

namespace sbx {

const Command hook_command{.name = "hook"};
const Command hook_install_command{.name = "hook install"};
const Command hook_remove_command{.name = "hook remove"};
const Command hook_status_command{.name = "hook status"};

}  // namespace sbx
