#pragma once

#include "cli/mcp/tool.hpp"

namespace sbx::mcp {

// Makes the call's process one of its client's own, once it is in the log. Throws if the client has too many.
Pending keep_for_client(ToolCall& call, RunRequest request, RunStreams streams);

// Its id, outcome and exit code, and what sbx has said of it.
Json state_of(const Process& process);
std::vector<Field> state_fields(std::vector<Field> more = {});

}  // namespace sbx::mcp
