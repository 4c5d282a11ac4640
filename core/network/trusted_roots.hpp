#pragma once

#include "core/model/sandbox_spec.hpp"

// Which certificate authorities are trusted on each side of the gateway. All are PEM text.
namespace sbx::net {

// The caller's $SSL_CERT_FILE or else the system's, and CA_FILE. Throws if that holds none.
std::string upstream_roots(const Setting<std::string>& ca_file, const Environment& callers);

// Has the command trust AUTHORITY besides those that it would have trusted anyway.
void trust_inside(SandboxSpec& spec, const std::string& authority);

}  // namespace sbx::net
