#include "policy/sandbox/environment.hpp"

#include "core/base/path.hpp"

namespace sbx {
namespace {

constexpr std::string_view harmless_variables[] = {
    // The session.
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TZ", "CI", "LANG", "LANGUAGE", "LOCALE_ARCHIVE", "EDITOR",
    "VISUAL", "PAGER", "LESS", "MANPATH",
    // The terminal.
    "TERM", "COLORTERM", "TERM_PROGRAM", "TERMINFO", "TERMINFO_DIRS", "COLUMNS", "LINES", "NO_COLOR",
    "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "LS_COLORS",
    // Where toolchains are, and which to use.
    "CC", "CXX", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "PKG_CONFIG_PATH",
    "CMAKE_PREFIX_PATH", "CUDA_HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "GOROOT", "GOPATH",
    "JAVA_HOME", "MAVEN_HOME", "GRADLE_HOME", "SDKMAN_DIR", "ANDROID_HOME", "DOTNET_ROOT", "NVM_DIR",
    "NVM_BIN", "VOLTA_HOME", "PNPM_HOME", "BUN_INSTALL", "DENO_INSTALL", "PYENV_ROOT", "PYENV_VERSION",
    "VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "RBENV_ROOT", "RBENV_VERSION", "GEM_HOME", "GEM_PATH",
    "ASDF_DIR", "ASDF_DATA_DIR", "SOURCE_DATE_EPOCH",
    // Which certificates to trust.
    "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO", "NIX_SSL_CERT_FILE",
    // Who commits.
    "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL",
    "GIT_COMMITTER_DATE", "GIT_EDITOR", "GIT_PAGER", "GIT_TERMINAL_PROMPT",
    // What git tells a hook.
    "GIT_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_WORK_TREE"};

bool any_matches(const SettingList& patterns, std::string_view name) {
  return std::ranges::any_of(patterns,
                             [name](const auto& pattern) { return glob_matches(pattern.value, name); });
}

// A secret's value never goes inside, whatever a pattern allows.
bool holds_secret(const Policy& policy, std::string_view name) {
  return std::ranges::any_of(policy.secrets, [name](const auto& secret) {
    return secret.first == name || secret.second.from.value == cat("env:", name);
  });
}

}  // namespace

Environment allowed_environment(const Environment& callers, const Policy& policy) {
  Environment allowed;
  for (const auto& [name, value] : callers) {
    const bool listed = name.starts_with("LC_") || contains(harmless_variables, name);
    if ((listed || any_matches(policy.env.allow, name)) && !holds_secret(policy, name)) allowed[name] = value;
  }
  for (const auto& [name, setting] : policy.env.set) allowed[name] = setting.value;
  std::erase_if(allowed,
                [&policy](const auto& variable) { return any_matches(policy.env.deny, variable.first); });
  return allowed;
}

}  // namespace sbx
