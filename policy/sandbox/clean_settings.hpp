#pragma once

#include <string>
#include <string_view>

#include "core/changes/git/config.hpp"
#include "core/redact/redactor.hpp"

// Settings files without their credentials.
namespace sbx {

// For the key of a setting.
bool names_a_secret(std::string_view key);

// Drops helpers, headers, passwords and tokens, the passwords of URLs, and the orders to sign, which
// would fail for want of a key.
git::Config without_credentials(const git::Config& config);

// The same for a tool's file, whose NAME tells its format. Comments go too. Nothing if it cannot be
// understood.
std::optional<std::string> without_credentials(std::string_view name, std::string_view text);
// Some registries take their token as a part of their URL, which then cannot be kept.
bool has_token_in_path(std::string_view text);
// For a shell's start-up file: each secret is taken out of its line.
std::string script_without_credentials(std::string_view text, const Redactor& redactor);

}  // namespace sbx
