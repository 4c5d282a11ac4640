#pragma once

#include "cli/mcp/server.hpp"

namespace sbx::mcp {

// A message to a line. Returns when stdin has ended.
void serve_stdio(Server& server);

// Streamable HTTP at /mcp on the loopback. PORT 0 is any. It prints its URL, and never returns.
[[noreturn]] void serve_http(Server& server, int port, const std::string& token, bool prints_token);

}  // namespace sbx::mcp
