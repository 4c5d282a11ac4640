#pragma once

#include "core/model/sandbox_spec.hpp"

// The system's files as a sandbox with a gateway sees them.
namespace sbx::net {

// Shows CONTENT where the host's PATH leads, unless it leads nowhere or the policy hides it.
void replace_inside(SandboxSpec& spec, const std::string& path, std::string content);

// With no gateway, the supervisor refuses each at once.
void direct_lookups_to_supervisor(SandboxSpec& spec);
// Sends every lookup but that of this machine's own name to the gateway.
void direct_lookups_to_gateway(SandboxSpec& spec);

// Which certificate authorities are trusted on each side of the gateway. All are PEM text.

// The caller's $SSL_CERT_FILE or else the system's, and CA_FILE. Throws if that holds none.
std::string upstream_roots(const Setting<std::string>& ca_file, const Environment& callers);

// Has the command trust AUTHORITY besides those that it would have trusted anyway.
void trust_inside(SandboxSpec& spec, const std::string& authority);
// Java reads neither those files nor those variables. STORE takes the place of its own.
void replace_java_trust_store(SandboxSpec& spec, const std::string& store);

}  // namespace sbx::net
