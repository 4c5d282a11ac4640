#pragma once

#include "core/net/agent_messages.hpp"

namespace sbx::net {

// Serves the connections that the supervisor hands over, each in a thread, until that has gone.
[[noreturn]] void serve_as_agent();

}  // namespace sbx::net
