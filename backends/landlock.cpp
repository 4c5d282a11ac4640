#include <dirent.h>

#include <set>

#include "backends/common/backends.hpp"
#include "backends/common/launch.hpp"
#include "backends/common/linked_home.hpp"
#include "core/base/path.hpp"
#include "core/model/backend.hpp"
#include "core/model/sandbox_spec.hpp"
#include "core/supervisor/supervisor.hpp"
#include "core/sys/files.hpp"
#include "core/sys/landlock.hpp"
#include "core/sys/privileges.hpp"
#include "core/sys/streams.hpp"

namespace sbx {
namespace landlock {
namespace {

// Wherever FROM stands as a whole path, or as the start of one.
std::string with_path_moved(std::string text, const std::string& from, const std::string& to) {
  constexpr std::string_view bounds = " \t\n\"'`:;=,()<>|&";
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + 1)) {
    const std::size_t end = at + from.size();
    if ((at > 0 && !contains(bounds, text[at - 1])) ||
        (end < text.size() && text[end] != '/' && !contains(bounds, text[end])))
      continue;
    text.replace(at, from.size(), to);
    at += to.size() - 1;
  }
  return text;
}

// Without mounts, a held directory's copy cannot take its place. So the command is sent to the copy, and the
// directory itself becomes read-only.
SandboxSpec moved_to_copies(SandboxSpec spec) {
  std::vector<PathRule>& rules = spec.files.rules;
  for (const HeldDirectory& held : spec.held) {
    bool is_directory = true;
    for (PathRule& rule : rules) {
      if (rule.path == held.path) is_directory = rule.is_directory;
      if (is_within(rule.path, held.path) && (rule.access == Access::write || rule.access == Access::protect))
        rule.access = Access::read;
    }
    spec.files.show({held.copy, Access::write, is_directory});
    for (std::string& word : spec.argv) word = with_path_moved(word, held.path, held.copy);
    for (auto& [name, value] : spec.environment) value = with_path_moved(value, held.path, held.copy);
    if (!is_within(spec.place.directory, held.path)) continue;
    spec.environment["PWD"] = spec.place.directory.replace(0, held.path.size(), held.copy);
  }
  return spec;
}

using Grants = std::vector<PathRights>;
using PathSet = std::set<std::string, TreeOrder>;

bool holds_hidden(const std::string& directory, const PathSet& hidden) {
  const auto next = hidden.upper_bound(directory);
  return next != hidden.end() && is_below(*next, directory);
}

// A readable directory that holds something hidden is granted entry by entry.
void allow_around(Grants& grants, const std::string& path, std::uint64_t rights, const PathSet& hidden) {
  if (!holds_hidden(path, hidden)) return grants.push_back({path, rights});
  grants.push_back({path, rights & read_dir});
  for (const DirectoryEntry& entry : list_directory(path)) {
    const std::string inside = join_path(path, entry.name);
    if (entry.type != DT_LNK && !hidden.contains(inside)) allow_around(grants, inside, rights, hidden);
  }
}

void allow_devices(Grants& grants, const FileView& files, const PathSet& hidden) {
  for (const std::string_view name : basic_devices) grants.push_back({cat("/dev/", name), device_rights});
  // Only masters: a rule on /dev/pts would open the user's other terminals too, so peers come from the
  // listener. In a container this is a link.
  grants.push_back({real_path("/dev/ptmx").value_or("/dev/ptmx"), device_rights});
  // POSIX semaphores, and so Python's process pools, live here. It cannot be listed.
  const PathRule* own = files.rule_for("/dev/shm");
  const bool is_denied = own != nullptr && own->origin.layer != Layer::built_in;
  if (!holds_hidden("/dev/shm", hidden) && !is_denied && !files.has_rules_below("/dev/shm")) {
    grants.push_back({"/dev/shm", make_reg | remove_file | read_file | write_file | truncate});
  }
}

// The writable directory above RULE, or null. Landlock only adds rights, so RULE takes none away there.
const PathRule* writable_above(const FileView& files, const PathRule& rule) {
  const PathRule* above = files.rule_above(rule.path);
  while (above != nullptr && above->access != Access::write) above = files.rule_above(above->path);
  return above;
}

// Grants the host's paths that FILES shows, less those in WITHHELD, and the devices that all programs need.
void allow_view(Grants& grants, const FileView& files, const Strings& withheld) {
  PathSet hidden(withheld.begin(), withheld.end());
  for (const PathRule& rule : files.rules) {
    // The host's directory behind a private one is hidden like a denied one.
    if (rule.access == Access::deny || rule.access == Access::scratch) hidden.insert(rule.path);
  }
  for (const PathRule& rule : files.rules) {
    if (rule.access == Access::write) grants.push_back({rule.path, write_rights});
    if (rule.access == Access::read) allow_around(grants, rule.path, read_rights, hidden);
  }
  allow_devices(grants, files, hidden);
}

class Landlocked final : public Launcher {
 public:
  explicit Landlocked(const SandboxSpec& spec)
      : Launcher(launch_for(spec, landlock_backend())), spec_(spec), home_(spec_, launch, true) {
    launch.environment["TMPDIR"] = temp_dir();
    // tmux ignores TMPDIR.
    if (!spec.files.shows("/tmp")) launch.environment.try_emplace("TMUX_TMPDIR", temp_dir());
    launch.disk_directories = {home_.scratch()};

    FilterOptions& filter = launch.confinement->filter;
    filter.shares_host_namespaces = filter.traps_pty_peers = true;
    filter.denies_internet_sockets = spec.network.mode.value != NetworkMode::open;
    filter.denies_unix_sockets = !running_abi().governs_unix_sockets();
    filter.denies_truncation_by_name = !running_abi().governs_truncation();

    // Debuggers write to /proc, but root could change the kernel's settings there.
    const bool is_root = ::geteuid() == 0 && !spec.run_as;
    launch.confinement->paths = {{home_.scratch(), read_rights},
                                 {temp_dir(), write_rights},
                                 {home_.path(), write_rights},
                                 {"/proc", read_rights | (is_root ? 0 : write_file | truncate)}};
    allow_view(launch.confinement->paths, spec.files, replaced_files(spec.files));
    allow_special_files(launch, spec.files);
    // What it cannot keep from being changed, the supervisor puts back.
    filter.traps_writes |= spec.traces_execs &&
                           std::ranges::count(landlock_backend().gaps(spec), "protected-paths", &Gap::id) > 0;
  }

  void set_up() override {
    if (spec_.run_as) {
      give_pipes_to(*spec_.run_as);
      create_files_as(*spec_.run_as);
    }
    home_.make();
    make_directories(temp_dir());
  }

  void clean_up() override { home_.remove_scratch(); }

 private:
  std::string temp_dir() const { return join_path(home_.scratch(), "tmp"); }

  const SandboxSpec spec_;
  LinkedHome home_;
};

void add_path_gaps(GapList& gaps, const FileView& files) {
  for (const StandInFile& file : files.stand_ins) {
    const PathRule* writable = file.hides_secrets ? writable_above(files, {file.path}) : nullptr;
    if (writable != nullptr)
      gaps.add("denied-paths", {Layer::profile, "default"}, cat("hiding the secrets in ", file.path));
  }
  for (const PathRule& rule : files.rules) {
    const PathRule* writable = rule.access == Access::write ? nullptr : writable_above(files, rule);
    if (writable == nullptr) continue;
    if (rule.access == Access::read || rule.access == Access::protect) {
      gaps.add("protected-paths", rule.origin, cat("keeping ", rule.path, " read-only"));
    } else {
      // A wider grant must not quietly open credentials, the real home or sbx's own state.
      const Origin& asker = rule.origin.layer == Layer::built_in ? writable->origin : rule.origin;
      gaps.add("denied-paths", asker, cat("hiding ", rule.path, " inside ", writable->path));
    }
  }
}

class LandlockBackend final : public Backend {
 public:
  LandlockBackend()
      : Backend("landlock", {.holds_changes = true, .takes_cgroup = true, .grants_special_files = true}) {}

  void add_gaps(GapList& gaps, const SandboxSpec& spec) const override {
    const Abi abi = running_abi();
    add_path_gaps(gaps, spec.files);
    if (!spec.files.shows("/tmp")) gaps.add("tmp");
    add_gaps_of_linked_home(gaps, spec);
    if (!spec.held.empty()) gaps.add("box-path");
    gaps.add("shared-memory");
    if (spec.network.mode.value != NetworkMode::open) gaps.add("loopback");
    if (!spec.files.shows("/dev/pts")) gaps.add("ptys");
    gaps.add("processes");
    gaps.add("metadata");
    if (!abi.scopes_signals()) gaps.add("signals");
    const Setting<std::string> socket = spec.socket_request.value_or(Setting<std::string>());
    if (!abi.governs_unix_sockets()) gaps.add("unix-sockets", socket.origin, socket.value);
    if (!abi.allows_reparenting()) gaps.add("rename");
    if (!can_have_listener()) gaps.add("exec-trace");
  }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    if (!running_abi().present()) {
      throw Unavailable("this kernel offers no Landlock",
                        "use Linux 5.13 or later with landlock in its lsm= list and, in a container, a "
                        "seccomp profile that allows it");
    }
    refuse_overlays(spec);
    return start_sandbox(std::make_unique<Landlocked>(moved_to_copies(spec)));
  }
};

}  // namespace
}  // namespace landlock

const Backend& landlock_backend() {
  static const landlock::LandlockBackend backend;
  return backend;
}

}  // namespace sbx
