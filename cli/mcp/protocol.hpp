#pragma once

#include <nlohmann/json.hpp>

#include "core/base/json.hpp"

// The Model Context Protocol in both of its eras. Since 2026-07-28 each request says what its client can do,
// and a server asks back by way of its result. Before, a handshake opens a session, and a server sends
// requests of its own.
namespace sbx::mcp {

inline constexpr std::string_view stateless_version = "2026-07-28";
// Newest first.
inline constexpr std::string_view session_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                        "2024-11-05"};
// The only one in which a message may be an array of them.
inline constexpr std::string_view batching_version = "2025-03-26";

// Room for a file of 1 MiB in which every byte is escaped.
inline constexpr std::size_t largest_message = 8 << 20;

namespace fault {
inline constexpr int parse = -32700, invalid_request = -32600, no_such_method = -32601,
                     invalid_params = -32602, internal = -32603, header_mismatch = -32020,
                     unsupported_version = -32022;
}

inline constexpr std::string_view lacks_version = "_meta lacks the protocol version";

// Without an id unless ID is a valid one: MCP, unlike JSON-RPC, has no null there.
Json error_response(const Json& id, int code, std::string_view message);
Json all_versions();
Json version_refusal(const Json& id, const std::string& requested);

// Discarded, in the library's sense, if it is not JSON or is nested too deeply.
Json parse_message(std::string_view text);

// Null where there is none.
const Json& member(const Json& object, std::string_view key);
// One of the protocol's own in the _meta of a request.
const Json& meta_of(const Json& message, std::string_view key);

// Whether it is meant as one, even if its _meta is incomplete.
bool is_stateless(const Json& request);
// The error response, or null if it is a request that can be served.
Json fault_in(const Json& request);

}  // namespace sbx::mcp
