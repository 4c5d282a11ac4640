#pragma once

#include <string>
#include <string_view>

#include "core/changes/git/config.hpp"

// Settings files without their credentials.
namespace sbx {

// Drops helpers, headers, passwords and tokens, the passwords of URLs, and the orders to sign, which
// would fail for want of a key.
git::Config without_credentials(const git::Config& config);

// The same for the "key = value" lines of npm, pip and cargo. Comments go too.
std::string lines_without_credentials(std::string_view text);

}  // namespace sbx
