#pragma once

#include "core/model/sandbox_spec.hpp"

// The system's files as a sandbox with a gateway sees them.
namespace sbx::net {

// Shows CONTENT where the host's PATH leads, unless it leads nowhere or the policy hides it.
void replace_inside(SandboxSpec& spec, const std::string& path, std::string content);

// Sends every lookup but that of this machine's own name to the gateway.
void direct_lookups_to_gateway(SandboxSpec& spec);

}  // namespace sbx::net
