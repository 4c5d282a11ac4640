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

// Root owns the next two kinds, and so could read them even without capabilities. As with a tool's,
// credentials are hidden and a risk to read. Those with a wildcard are hidden along with their directories,
// or by a namespace.
// clang-format off
inline constexpr std::string_view system_credentials[] = {
    "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/security/opasswd",
    "/etc/krb5.keytab", "/etc/dropbear", "/etc/ssl/private", "/etc/pki/tls/private", "/etc/pki/CA/private",
    "/etc/pki/entitlement", "/etc/wireguard", "/etc/ipsec.secrets", "/etc/ipsec.d/private",
    "/etc/NetworkManager/system-connections", "/etc/apt/auth.conf", "/etc/apt/auth.conf.d",
    "/etc/mysql/debian.cnf", "/etc/postfix/sasl_passwd", "/etc/credstore", "/etc/credstore.encrypted",
    "/etc/cryptsetup-keys.d", "/etc/gshadow?*", "/etc/ssh/ssh_host_*_key", "/etc/letsencrypt/*/*/privkey*",
    "/etc/kubernetes/admin.conf", "/etc/kubernetes/pki", "/run/secrets", "/var/run/secrets",
    "/proc/*/environ",
};
inline constexpr std::string_view system_private_directories[] = {
    "/etc/consul.d", "/etc/docker", "/etc/dovecot", "/etc/etcd", "/etc/gitlab-runner", "/etc/kubernetes",
    "/etc/letsencrypt", "/etc/netplan", "/etc/openvpn", "/etc/ppp", "/etc/rancher", "/etc/sudoers",
    "/etc/sudoers.d", "/etc/vault.d", "/etc/wpa_supplicant",
};
// clang-format on

// Servers keep their keys here under names of their own, so each file is looked at.
inline constexpr std::string_view server_directories[] = {
    "/etc/ssh",   "/etc/nginx",   "/etc/apache2/ssl", "/etc/httpd", "/etc/haproxy",
    "/etc/caddy", "/etc/traefik", "/etc/stunnel",     "/etc/tls",   "/etc/certs"};

// What CUDA, ROCm and DRI need. The cards' own nodes would also give the screen, and stay out.
inline constexpr std::string_view gpu_devices[] = {"/dev/nvidia*", "/dev/kf[d]", "/dev/dri/renderD*",
                                                   "/dev/dx[g]"};
inline constexpr std::string_view gpu_libraries[] = {"/run/opengl-driver", "/run/nvidia/driver",
                                                     "/var/lib/snapd/lib/gl"};
inline constexpr std::string_view gpu_variables[] = {"CUDA_*",
                                                     "NVIDIA_*",
                                                     "NCCL_*",
                                                     "__NV_*",
                                                     "__GLX_*",
                                                     "__EGL_*",
                                                     "HIP_*",
                                                     "HSA_*",
                                                     "ROCM_*",
                                                     "ROCR_*",
                                                     "GPU_DEVICE_ORDINAL",
                                                     "DRI_PRIME",
                                                     "MESA_*",
                                                     "LIBVA_*",
                                                     "VK_*",
                                                     "OCL_ICD_*"};

// Names, as globs, of what is as good as leaving the sandbox: a socket's or one of its directories', and a
// device's below /dev.
inline constexpr std::string_view escaping_sockets[] = {
    "*docker*", "*podman*", "*containerd*", "crio*",    "buildkit*", "lxd",       "incus",     "libvirt*",
    "snapd*",   "systemd",  "dbus*",        "bus",      "*agent*",   "ssh*",      "gnupg",     ".gnupg",
    "keyring*", "tmux*",    "screen*",      "zellij*",  ".X11-unix", "wayland-*", "sway-ipc*", "i3",
    "hypr",     "nvim*",    "emacs*",       "vscode-*", "kitty*",    "wezterm"};
inline constexpr std::string_view escaping_socket_variables[] = {
    "SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST", "DBUS_SESSION_BUS_ADDRESS", "TMUX", "NVIM"};
inline constexpr std::string_view escaping_devices[] = {
    "mem",    "kmem", "port",    "console",  "tty[0-9]*", "vcs*",  "pts",   "input",
    "uinput", "uhid", "hidraw*", "sg[0-9]*", "bsg",       "nvme*", "mapper"};

// As a tool's locations, for all tools.
inline constexpr std::string_view base_locations[] = {"XDG_CACHE_HOME=.cache", "XDG_CONFIG_HOME=.config",
                                                      "XDG_DATA_HOME=.local/share"};

// Relative to home. What is written here runs outside the sandbox later.
inline constexpr std::string_view configuration[] = {".config", ".local/share/applications",
                                                     ".local/share/bash-completion", ".local/share/systemd"};

}  // namespace sbx::known
