#pragma once

#include <string>
#include <string_view>

namespace sbx::net {

// The certificates of PEM text as a JKS file, which every Java reads, with the usual password.
std::string java_trust_store(std::string_view certificates);

}  // namespace sbx::net
