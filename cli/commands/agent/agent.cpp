#include "cli/commands.hpp"

namespace sbx {

const Command agent_command{.name = "agent"};

}  // namespace sbx
