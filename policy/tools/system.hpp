#pragma once

#include <string_view>

// What sbx knows about the usual places on a Linux system.
namespace sbx::known {

// Shown read-only.
inline constexpr std::string_view system_directories[] = {"/usr",
                                                          "/bin",
                                                          "/sbin",
                                                          "/lib",
                                                          "/lib32",
                                                          "/lib64",
                                                          "/libx32",
                                                          "/etc",
                                                          "/opt",
                                                          "/sys",
                                                          "/nix",
                                                          "/gnu",
                                                          "/snap",
                                                          "/home/linuxbrew",
                                                          "/var/lib/ca-certificates",
                                                          "/var/lib/dpkg",
                                                          "/var/lib/gems",
                                                          "/var/lib/ghc",
                                                          "/var/lib/rpm",
                                                          "/var/lib/texmf"};

inline constexpr std::string_view scratch_directories[] = {"/tmp", "/var/tmp", "/dev/shm"};

// Root owns these, and so could read them even without capabilities.
inline constexpr std::string_view system_secrets[] = {"/etc/shadow",
                                                      "/etc/shadow-",
                                                      "/etc/gshadow",
                                                      "/etc/gshadow-",
                                                      "/etc/security/opasswd",
                                                      "/etc/sudoers",
                                                      "/etc/sudoers.d",
                                                      "/etc/krb5.keytab",
                                                      "/etc/dropbear",
                                                      "/etc/ssl/private",
                                                      "/etc/pki/tls/private",
                                                      "/etc/pki/CA/private",
                                                      "/etc/pki/entitlement",
                                                      "/etc/letsencrypt",
                                                      "/etc/wireguard",
                                                      "/etc/openvpn",
                                                      "/etc/ipsec.secrets",
                                                      "/etc/ipsec.d/private",
                                                      "/etc/NetworkManager/system-connections",
                                                      "/etc/wpa_supplicant",
                                                      "/etc/netplan",
                                                      "/etc/ppp",
                                                      "/etc/apt/auth.conf",
                                                      "/etc/apt/auth.conf.d",
                                                      "/etc/docker",
                                                      "/etc/kubernetes",
                                                      "/etc/rancher",
                                                      "/etc/etcd",
                                                      "/etc/vault.d",
                                                      "/etc/consul.d",
                                                      "/etc/gitlab-runner",
                                                      "/etc/mysql/debian.cnf",
                                                      "/etc/dovecot",
                                                      "/etc/postfix/sasl_passwd",
                                                      "/etc/credstore",
                                                      "/etc/credstore.encrypted",
                                                      "/etc/cryptsetup-keys.d"};

// Servers keep their keys here under names of their own, so each file is looked at.
inline constexpr std::string_view server_directories[] = {
    "/etc/ssh",   "/etc/nginx",   "/etc/apache2/ssl", "/etc/httpd", "/etc/haproxy",
    "/etc/caddy", "/etc/traefik", "/etc/stunnel",     "/etc/tls",   "/etc/certs"};

// Those below are relative to home.

inline constexpr std::string_view toolchains[] = {".asdf",
                                                  ".bun/bin",
                                                  ".cargo/bin",
                                                  ".cargo/env",
                                                  ".deno/bin",
                                                  ".elan",
                                                  ".ghcup",
                                                  ".goenv",
                                                  ".jenv",
                                                  ".juliaup",
                                                  ".linuxbrew",
                                                  ".local/bin",
                                                  ".local/lib",
                                                  ".local/pipx",
                                                  ".local/share/fnm",
                                                  ".local/share/mise",
                                                  ".local/share/pipx",
                                                  ".local/share/uv/python",
                                                  ".local/share/uv/tools",
                                                  ".nix-profile",
                                                  ".nodenv",
                                                  ".npm-global/bin",
                                                  ".npm-global/lib",
                                                  ".nvm",
                                                  ".opam",
                                                  ".pyenv",
                                                  ".rbenv",
                                                  ".rustup",
                                                  ".rvm",
                                                  ".sdkman",
                                                  ".volta",
                                                  "anaconda3",
                                                  "go/bin",
                                                  "miniconda3",
                                                  "miniforge3"};

// Shell start-up files are not among them: people export tokens there.
inline constexpr std::string_view harmless_settings[] = {".clang-format",
                                                         ".config/git/attributes",
                                                         ".config/git/ignore",
                                                         ".dircolors",
                                                         ".editorconfig",
                                                         ".gdbinit",
                                                         ".inputrc",
                                                         ".nanorc",
                                                         ".nvmrc",
                                                         ".python-version",
                                                         ".terminfo",
                                                         ".tmux.conf",
                                                         ".tool-versions",
                                                         ".vimrc"};

// Lines of "key = value" that name registries, and often hold their passwords.
inline constexpr std::string_view registry_settings[] = {".npmrc", ".config/pip/pip.conf", ".pip/pip.conf",
                                                         ".cargo/config.toml"};

inline constexpr std::string_view credentials[] = {".aws",
                                                   ".azure",
                                                   ".cargo/credentials",
                                                   ".cargo/credentials.toml",
                                                   ".config/chromium",
                                                   ".config/doctl",
                                                   ".config/gcloud",
                                                   ".config/gh",
                                                   ".config/git/credentials",
                                                   ".config/glab-cli",
                                                   ".config/google-chrome",
                                                   ".config/hub",
                                                   ".config/op",
                                                   ".config/rclone",
                                                   ".config/sops",
                                                   ".docker",
                                                   ".gem/credentials",
                                                   ".git-credentials",
                                                   ".gnupg",
                                                   ".kube",
                                                   ".local/share/keyrings",
                                                   ".local/share/kwalletd",
                                                   ".mozilla",
                                                   ".my.cnf",
                                                   ".netrc",
                                                   ".oci",
                                                   ".password-store",
                                                   ".pgpass",
                                                   ".pki",
                                                   ".pypirc",
                                                   ".ssh",
                                                   ".terraform.d",
                                                   ".terraformrc",
                                                   ".vault-token"};

// What is written here runs outside the sandbox later.
inline constexpr std::string_view configuration[] = {".config", ".local/share/applications",
                                                     ".local/share/bash-completion", ".local/share/systemd"};

// Variables that name a toolchain's directory, or a file of certificates.
inline constexpr std::string_view toolchain_variables[] = {
    "ANDROID_HOME",       "ASDF_DIR",       "ASDF_DATA_DIR",  "CONDA_PREFIX",
    "CUDA_HOME",          "DOTNET_ROOT",    "GOROOT",         "GRADLE_HOME",
    "JAVA_HOME",          "MAVEN_HOME",     "NVM_DIR",        "PYENV_ROOT",
    "RBENV_ROOT",         "RUSTUP_HOME",    "SDKMAN_DIR",     "VIRTUAL_ENV",
    "VOLTA_HOME",         "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"};

}  // namespace sbx::known
