#include "core/observe/obstacle.hpp"

#include <fcntl.h>

#include "core/base/path.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"
#include "core/sys/resolve.hpp"

namespace sbx {
namespace {

constexpr std::string_view system_noise[] = {
    "/.dockerenv", "/dev/log", "/run/.containerenv", "/run/nscd",     "/run/systemd", "/run/utmp",
    "/var/cache",  "/var/db",  "/var/lib/sss",       "/var/log/wtmp", "/var/mail",    "/var/run/nscd"};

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
  if (is_within_any(path, spec.out_of_reach) || spec.files.shows(path) || !is_below(path, spec.home.path))
    return false;
  const std::string_view name = relative_to(path, spec.home.path);
  return contains(spec.tool_state, name) || contains(spec.start_up_files, name);
}

std::string cache_around(const std::string& path, const SandboxSpec& spec) {
  if (spec.files.shows(path) || !is_below(path, spec.home.path) || is_within_any(path, spec.out_of_reach))
    return {};
  const std::string_view name = relative_to(path, spec.home.path);
  for (const std::string_view state : spec.tool_state) {
    if (!is_below(name, state)) continue;
    const bool is_shared = state == ".cache" || state == ".local/state";
    return join_path(spec.home.path, is_shared ? name.substr(0, name.find('/', state.size() + 1)) : state);
  }
  return {};
}

namespace {

using ObstacleKind = Obstacle::Kind;

bool acts_on_entry(FileUse use) {
  return use == FileUse::create || use == FileUse::make_directory || use == FileUse::remove;
}

// What is wanted most of the time is in plain sight, with no link on the way.
bool is_plainly_allowed(const FileAccess& access, const std::string& path, const FileView& files) {
  const bool only_reads = access.use == FileUse::look || access.use == FileUse::read;
  if (access.use == FileUse::connect || !(only_reads ? files.shows(path) : files.is_writable(path)))
    return false;
  const Fd file = open_without_links(AT_FDCWD, access.path);
  struct stat status {};
  return file ? ::fstat(file.get(), &status) == 0 && !S_ISLNK(status.st_mode) : errno != ELOOP;
}

class AccessJudge {
 public:
  AccessJudge(const FileAccess& access, const SandboxSpec& spec, const StatusInside& status_inside)
      : status_inside_(status_inside), access_(access), spec_(spec), files_(spec.files) {
    const std::string_view path =
        std::string_view(access.path).substr(0, access.path.find_last_not_of('/') + 1);
    target_ = resolve(acts_on_entry(access.use) ? parent_path(path) : access.path);
    if (!acts_on_entry(access.use) || !target_.found()) return;
    target_.path = absolute_path(base_name(path), target_.path);
    const auto status = link_status_of(target_.path);
    target_.state = status ? ResolvedPath::State::found : ResolvedPath::State::missing;
    target_.mode = status ? status->st_mode : 0;
    is_parent_there_ = true;
  }

  std::optional<Obstacle> judge() {
    if (target_.state == ResolvedPath::State::blocked || is_provided(target_.path, spec_) ||
        is_noise(target_.path, spec_))
      return std::nullopt;
    switch (access_.use) {
      case FileUse::connect:
        return judge_socket();
      case FileUse::look:
      case FileUse::read:
        return judge_read();
      case FileUse::make_directory:
        return judge_new_directory();
      case FileUse::change:
        if (target_.found()) return judge_write(target_.path);
        return access_.may_create && is_directory(parent()) ? judge_write(parent()) : std::nullopt;
      default:
        return is_parent_there_ && (target_.found() || access_.use == FileUse::create) ? judge_write(parent())
                                                                                       : std::nullopt;
    }
  }

 private:
  enum class Inside { absent, hosts_own, another };

  std::string parent() const { return std::string(parent_path(target_.path)); }

  Inside inside(const std::string& path) const {
    const auto theirs = status_inside_(access_.pid, path), ours = link_status_of(path);
    if (!theirs) return Inside::absent;
    return ours && ours->st_dev == theirs->st_dev && ours->st_ino == theirs->st_ino ? Inside::hosts_own
                                                                                    : Inside::another;
  }

  const Link* missing_link() const {
    const auto is_missing = [this](const Link& link) { return inside(link.path) == Inside::absent; };
    const auto found = std::ranges::find_if(target_.links, is_missing);
    return found == target_.links.end() ? nullptr : &*found;
  }

  // A grant brings the links on its way along, so it is spelled as the command spelled it.
  std::string spelled(const std::string& real) const {
    if (missing_link() == nullptr) return real;
    const std::string path = absolute_path(access_.path, "/");
    return real == target_.path ? path : std::string(parent_path(path));
  }

  Obstacle obstacle(ObstacleKind kind, bool is_write, const std::string& needed) const {
    Obstacle found{kind, is_write, false, target_.path, spelled(needed)};
    if (std::string cache = cache_around(target_.path, spec_);
        is_directory(cache) && !is_denied(target_.path))
      return {ObstacleKind::in_cache, is_write, false, target_.path, std::move(cache)};
    const PathRule* rule = files_.rule_for(target_.path);
    const bool is_restricted = rule != nullptr && rule->access >= (is_write ? Access::protect : Access::deny);
    if (is_restricted && rule->origin.layer != Layer::built_in) {
      found.kind = ObstacleKind::ruled_out;
      found.origin = rule->origin;
    } else if (is_restricted && rule->access == Access::protect) {
      found.kind = ObstacleKind::protected_by_default;
      found.grant = rule->path;
    }
    if (is_within_any(target_.path, spec_.out_of_reach)) found.kind = ObstacleKind::sbx_own;
    return found;
  }

  bool is_denied(const std::string& path) const {
    const PathRule* rule = files_.rule_for(path);
    return rule != nullptr && rule->access == Access::deny;
  }

  std::optional<Obstacle> judge_socket() const {
    if (!target_.found() || !S_ISSOCK(target_.mode) || contains(files_.sockets, target_.path) ||
        ::access(target_.path.c_str(), W_OK) != 0)
      return std::nullopt;
    // One that the command has made is its own.
    const auto status = status_of(target_.path);
    if (files_.is_writable(target_.path) && status && status->st_mtime >= spec_.planned_at)
      return std::nullopt;
    if (!files_.shows(target_.path) && !is_denied(target_.path) && inside(target_.path) == Inside::another)
      return std::nullopt;
    return Obstacle{ObstacleKind::host_socket, false, false, target_.path};
  }

  std::optional<Obstacle> judge_read() const {
    const bool only_looks = access_.use == FileUse::look;
    if (!target_.found() || (!only_looks && ::access(target_.path.c_str(), R_OK) != 0)) return std::nullopt;
    if (S_ISSOCK(target_.mode)) return judge_socket();
    if (missing_link() == nullptr) {
      if (files_.shows(target_.path)) return std::nullopt;
      const Inside seen = inside(target_.path);
      if (only_looks ? seen != Inside::absent : seen == Inside::another && !is_denied(target_.path))
        return std::nullopt;
      // Tools list the directories above their project, and get on without.
      if (files_.has_rules_below(target_.path) && !is_denied(target_.path)) return std::nullopt;
    }
    Obstacle found = obstacle(ObstacleKind::hidden, false, target_.path);
    found.was_only_sought = only_looks;
    return found;
  }

  // NEEDED is the file, or the directory whose entries change.
  std::optional<Obstacle> judge_write(const std::string& needed) const {
    if (::access(needed.c_str(), W_OK) != 0) return std::nullopt;
    const PathRule* rule = files_.rule_for(target_.path);
    if (files_.shows(target_.path) && missing_link() == nullptr) {
      if (files_.is_writable(target_.path) || rule->overlay != Overlay::none) return std::nullopt;
      return obstacle(ObstacleKind::read_only, true, needed);
    }
    // A private directory takes what is written.
    const bool makes_it =
        access_.use != FileUse::remove && (access_.use != FileUse::change || access_.may_create);
    if (rule != nullptr && rule->access == Access::scratch &&
        inside(makes_it ? parent() : target_.path) == Inside::another)
      return std::nullopt;
    return obstacle(ObstacleKind::hidden, true, needed);
  }

  // `mkdir -p` fails at the first directory that it cannot see, which says little of the one that it wants.
  std::optional<Obstacle> judge_new_directory() const {
    if (!is_parent_there_) return std::nullopt;
    if (!target_.found()) return judge_write(parent());
    const PathRule* rule = files_.rule_for(target_.path);
    if (inside(target_.path) != Inside::absent || (rule != nullptr && rule->access == Access::scratch))
      return std::nullopt;
    std::string wanted = target_.path;
    const std::string words = read_file(cat("/proc/", access_.pid, "/cmdline")).value_or("");
    for (const std::string_view word : split(words, '\0')) {
      if (word.starts_with('/') && is_below(absolute_path(word, "/"), target_.path))
        wanted = absolute_path(word, "/");
    }
    const std::string path = wanted;
    while (!is_directory(wanted)) wanted = parent_path(wanted);
    if (::access(wanted.c_str(), W_OK) != 0) return std::nullopt;
    return Obstacle{ObstacleKind::hidden, true, false, path, wanted};
  }

  const StatusInside& status_inside_;
  const FileAccess& access_;
  const SandboxSpec& spec_;
  const FileView& files_;
  ResolvedPath target_;
  bool is_parent_there_ = false;
};

}  // namespace

std::optional<struct stat> status_in_namespace(pid_t pid, const std::string& path) {
  return link_status_of(cat("/proc/", pid, "/root", path));
}

std::optional<Obstacle> find_obstacle(const FileAccess& access, const SandboxSpec& spec,
                                      const StatusInside& status_inside) {
  const std::string path = absolute_path(access.path, "/");
  if (is_provided(path, spec) || is_plainly_allowed(access, path, spec.files)) return std::nullopt;
  return AccessJudge(access, spec, status_inside).judge();
}

}  // namespace sbx
