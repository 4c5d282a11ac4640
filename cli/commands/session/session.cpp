#include "cli/commands.hpp"

namespace sbx {

const Command session_list_command{.name = "session list"};
const Command session_end_command{.name = "session end"};

}  // namespace sbx
