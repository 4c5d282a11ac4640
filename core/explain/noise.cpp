#include "core/explain/noise.hpp"

#include "core/base/path.hpp"

namespace sbx {
namespace {

constexpr std::string_view system_noise[] = {
    "/.dockerenv", "/dev/log", "/run/.containerenv", "/run/nscd",     "/run/systemd", "/run/utmp",
    "/var/cache",  "/var/db",  "/var/lib/sss",       "/var/log/wtmp", "/var/mail",    "/var/run/nscd"};

// Caches and start-up files, for which the private home has its own.
constexpr std::string_view home_noise[] = {".bash_history",
                                           ".bash_login",
                                           ".bash_logout",
                                           ".bash_profile",
                                           ".bashrc",
                                           ".cache",
                                           ".cargo/.global-cache",
                                           ".cargo/.package-cache",
                                           ".cargo/git",
                                           ".cargo/registry",
                                           ".ccache",
                                           ".config/go/telemetry",
                                           ".gradle/caches",
                                           ".lesshst",
                                           ".local/state",
                                           ".m2/repository",
                                           ".node_repl_history",
                                           ".npm",
                                           ".profile",
                                           ".python_history",
                                           ".viminfo",
                                           ".wget-hsts",
                                           ".zprofile",
                                           ".zshenv",
                                           ".zshrc",
                                           "go/pkg"};

// The host's directories that serve as private ones under landlock and firejail.
bool is_private_without_mounts(const std::string& path, const SandboxSpec& spec) {
  const std::string scratch = join_path(spec.host_temp_dir, "sbx-");
  const bool is_scratch = path.starts_with(scratch) &&
                          std::min(path.find_first_not_of("0123456789abcdef", scratch.size()), path.size()) ==
                              scratch.size() + 12;
  const auto holds_it = [&path](const HeldDirectory& held) { return is_within(path, held.copy); };
  return is_scratch || is_within(path, spec.home.store) || std::ranges::any_of(spec.held, holds_it) ||
         path.starts_with("/dev/shm/sem.");
}

}  // namespace

bool is_provided(const std::string& path, const SandboxSpec& spec) {
  constexpr std::string_view own[] = {"/proc",      "/dev/fd",     "/dev/pts",    "/dev/ptmx", "/dev/console",
                                      "/dev/stdin", "/dev/stdout", "/dev/stderr", "/.sbx"};
  if (parent_path(path) == "/dev" && contains(basic_devices, base_name(path))) return true;
  const auto is_in = [&path](const std::vector<StandInFile>& files) {
    return std::ranges::find(files, path, &StandInFile::path) != files.end();
  };
  const PathRule* rule = spec.files.rule_for(path);
  return path == "/" || path == "/dev" ||
         (rule != nullptr && rule->access == Access::scratch && rule->path == path) ||
         is_within_any(path, own) || is_in(spec.files.stand_ins) || is_in(spec.gateway.files);
}

bool is_noise(const std::string& path, const SandboxSpec& spec) {
  if (is_within_any(path, system_noise) || mentions(path, "/__pycache__")) return true;
  if (is_private_without_mounts(path, spec)) return true;
  const bool is_own = is_within_any(path, spec.out_of_reach);
  return !is_own && !spec.files.shows(path) && is_below(path, spec.home.path) &&
         is_within_any(relative_to(path, spec.home.path), home_noise);
}

}  // namespace sbx
