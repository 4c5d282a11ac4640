#pragma once

#include "core/gateway/http_head.hpp"
#include "core/net/request_rules.hpp"

namespace sbx::net {

// Rewrites HEAD, which goes to HOST and PORT, so that a server can read it only as what this returns. Throws
// where that cannot be done.
HttpRequest make_canonical(HttpHead& head, const std::string& host, int port);

// Whether a client that says NAMED, with or without a port, means HOST.
bool names_host(std::string_view named, const std::string& host);

}  // namespace sbx::net
