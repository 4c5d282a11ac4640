#pragma once

#include "core/model/credentials.hpp"
#include "core/model/sandbox_spec.hpp"
#include "policy/sandbox/home_paths.hpp"
#include "policy/settings/url.hpp"

namespace sbx {

// A login in one of the caller's files. Its host has a port only if it was stored with one.
struct StoredLogin : Login {
  std::string_view tool;
  bool is_for_any_port = false;
  std::string registry;  // its name, in cargo's settings
};

// Those of .netrc, npm, pip and cargo. No file is read that a command could have written.
std::vector<StoredLogin> stored_logins(const HomePaths& home, const SandboxSpec& spec);

StoredLogin basic_login(const Url& url, std::string_view user, std::string_view password,
                        const std::string& source);
// Those that the URLs in TEXT hold.
std::vector<StoredLogin> logins_in_urls(std::string_view text, const std::string& source);

}  // namespace sbx
