#include <dirent.h>

#include <set>

#include "backends/common/backends.hpp"
#include "backends/common/launch.hpp"
#include "backends/common/linked_home.hpp"
#include "backends/common/private_directories.hpp"
#include "core/base/path.hpp"
#include "core/model/backend.hpp"
#include "core/model/sandbox_spec.hpp"
#include "core/supervisor/supervisor.hpp"
#include "core/sys/files.hpp"
#include "core/sys/landlock.hpp"
#include "core/sys/privileges.hpp"
#include "core/sys/procfs.hpp"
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

void allow_devices(Grants& grants) {
  for (const std::string_view name : basic_devices) grants.push_back({cat("/dev/", name), device_rights});
  // Only masters: a rule on /dev/pts would open the user's other terminals too, so peers come from the
  // listener. In a container this is a link.
  grants.push_back({real_path("/dev/ptmx").value_or("/dev/ptmx"), device_rights});
}

// POSIX semaphores, and so Python's process pools, live here. It cannot be listed.
void allow_hosts_shared_memory(Grants& grants, const FileView& files) {
  const PathRule* own = files.rule_for("/dev/shm");
  if ((own == nullptr || own->origin.layer == Layer::built_in) && !files.has_rules_below("/dev/shm"))
    grants.push_back({"/dev/shm", make_reg | remove_file | read_file | write_file | truncate});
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
  allow_devices(grants);
}

// What must be hidden although it lies in a writable directory, with the rule that asks for that.
std::vector<PathRule> hidden_in_writable(const FileView& files) {
  std::vector<PathRule> hidden;
  for (const StandInFile& file : files.stand_ins) {
    if (file.hides_secrets && writable_above(files, {file.path}) != nullptr)
      hidden.push_back({file.path, Access::deny, false, {Layer::profile, "default"}});
  }
  for (const PathRule& rule : files.rules) {
    const PathRule* writable =
        rule.access == Access::deny || rule.access == Access::scratch ? writable_above(files, rule) : nullptr;
    // A wider grant must not quietly open credentials, the real home or sbx's own state.
    if (writable != nullptr)
      hidden.push_back({rule.path, Access::deny, rule.is_directory,
                        rule.origin.layer == Layer::built_in ? writable->origin : rule.origin});
  }
  return hidden;
}

// Only the supervisor can hide what comes to match later.
bool may_come_to_be_denied(const SandboxSpec& spec) {
  return std::ranges::any_of(spec.guarded.patterns, [&spec](const GuardedPaths::Pattern& pattern) {
    return pattern.denies &&
           (pattern.origin.layer != Layer::built_in || spec.files.is_writable(unescape_glob(pattern.text)));
  });
}

bool can_have_broker() {
  static const bool answer = can_have_listener() && proc_is_ours();
  return answer;
}

class Landlocked final : public Launcher {
 public:
  explicit Landlocked(const SandboxSpec& spec)
      : Launcher(launch_for(spec, landlock_backend())),
        spec_(spec),
        home_(spec_, launch, true),
        directories_(spec_, home_) {
    launch.environment["TMPDIR"] = directories_.temp_dir();
    launch.disk_directories = {home_.scratch()};
    FilterOptions& filter = launch.confinement->filter;
    filter.shares_host_namespaces = true;
    filter.denies_unix_sockets = !running_abi().governs_unix_sockets();
    filter.denies_truncation_by_name = !running_abi().governs_truncation();
    // What it cannot keep from being changed, the supervisor puts back.
    filter.traps_writes |= spec.traces_execs &&
                           std::ranges::count(landlock_backend().gaps(spec), "protected-paths", &Gap::id) > 0;

    // Debuggers write to /proc, but root could change the kernel's settings there.
    const bool is_root = ::geteuid() == 0 && !spec.run_as;
    launch.confinement->paths = {{home_.scratch(), read_rights},
                                 {directories_.temp_dir(), write_rights},
                                 {home_.path(), write_rights},
                                 {"/proc", read_rights | (is_root ? 0 : write_file | truncate)}};
    allow_view(launch.confinement->paths, spec.files, replaced_files(spec.files));
    allow_special_files(launch, spec.files);
    can_have_broker() ? add_broker() : go_without_broker();
  }

  void set_up() override {
    if (spec_.run_as) {
      give_pipes_to(*spec_.run_as);
      create_files_as(*spec_.run_as);
    }
    home_.make();
    make_directories(directories_.temp_dir());
    if (launch.broker) directories_.make();
  }

  void amend(from_init::Finished& finished) const override {
    directories_.name_as_shown(finished.left.in_scratch);
  }

  void clean_up() override {
    directories_.remove();
    home_.remove_scratch();
  }

 private:
  void add_broker() {
    Confinement& confinement = *launch.confinement;
    BrokerPlan& plan = launch.broker.emplace(directories_.plan());
    for (const auto& [shown, directory] : plan.private_directories) {
      confinement.paths.push_back({directory, write_rights});
      if (!is_within(directory, home_.scratch()) && directory != home_.path())
        launch.disk_directories.push_back(directory);
    }
    plan.rights = confinement.paths;
    plan.rights.push_back({join_path(plan.scratch, git_configs_directory), write_rights});
    for (const PathRule& rule : hidden_in_writable(spec_.files)) plan.guarded.push_back(rule.path);
    plan.guards_files = !plan.guarded.empty() || may_come_to_be_denied(spec_);
    // Only a copy keeps out a token that the host adds meanwhile.
    for (const GitConfig& config : plan.guards_files ? spec_.files.git_configs : std::vector<GitConfig>()) {
      plan.files.stand_ins.push_back({config.path, config.shown});
      plan.guarded.push_back(config.path);
    }
    launch.watched = directories_.watch_list();
    // The gateway gets its connections from the broker.
    launch.shares_network_with_gateway = false;
    confinement.denies_tcp = spec_.network.mode.value != NetworkMode::open;
    confinement.filter.is_brokered = true;
    confinement.filter.traps_files |= !plan.caches.empty();
    confinement.filter.traps_32_bit_programs = plan.guards_files;
    plan.sees_every_path = confinement.filter.traps_files || plan.guards_files;
  }

  void go_without_broker() {
    // tmux ignores TMPDIR.
    if (!spec_.files.shows("/tmp")) launch.environment.try_emplace("TMUX_TMPDIR", directories_.temp_dir());
    launch.confinement->filter.denies_internet_sockets = spec_.network.mode.value != NetworkMode::open;
    allow_hosts_shared_memory(launch.confinement->paths, spec_.files);
  }

  const SandboxSpec spec_;
  LinkedHome home_;
  const PrivateDirectories directories_;
};

void add_gaps_without_broker(GapList& gaps, const SandboxSpec& spec) {
  for (const PathRule& rule : hidden_in_writable(spec.files))
    gaps.add("denied-paths", rule.origin, cat("hiding ", rule.path, " inside a writable directory"));
  if (!spec.files.shows("/tmp")) gaps.add("tmp");
  gaps.add("shared-memory");
  if (spec.network.mode.value != NetworkMode::open) gaps.add("loopback");
  const Setting<std::string> socket = spec.socket_request.value_or(Setting<std::string>());
  if (!running_abi().governs_unix_sockets()) gaps.add("unix-sockets", socket.origin, socket.value);
  add_gap_of_account(gaps, spec);
}

// The broker copies what is used of a cache. Any other overlay would differ from a mount in silence.
void refuse_other_overlays(SandboxSpec spec) {
  for (PathRule& rule : spec.files.rules) {
    if (can_have_broker() && rule.origin.layer == Layer::built_in) rule.overlay = Overlay::none;
  }
  refuse_overlays(spec);
}

class LandlockBackend final : public Backend {
 public:
  LandlockBackend()
      : Backend("landlock", {.holds_changes = true,
                             .has_gateway = can_have_broker(),
                             .takes_cgroup = true,
                             .sees_lookups = can_have_broker(),
                             .hosts_sessions = true,
                             .grants_special_files = true}) {}

  void add_gaps(GapList& gaps, const SandboxSpec& spec) const override {
    const Abi abi = running_abi();
    for (const PathRule& rule : spec.files.rules) {
      if ((rule.access == Access::read || rule.access == Access::protect) &&
          writable_above(spec.files, rule) != nullptr)
        gaps.add("protected-paths", rule.origin, cat("keeping ", rule.path, " read-only"));
    }
    if (!can_have_broker()) add_gaps_without_broker(gaps, spec);
    if (can_have_broker() && spec.network.mode.value != NetworkMode::open) gaps.add("shared-loopback");
    if (!spec.files.shows(spec.home.path)) gaps.add("home-path");
    if (!spec.held.empty()) gaps.add("box-path");
    if (!spec.files.shows("/dev/pts")) gaps.add("ptys");
    gaps.add("processes");
    gaps.add("metadata");
    if (!abi.scopes_signals()) gaps.add("signals");
    if (can_have_broker() && !abi.governs_unix_sockets()) gaps.add("unix-datagrams");
    if (!abi.allows_reparenting()) gaps.add("rename");
    if (!can_have_listener()) gaps.add("exec-trace");
  }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    if (!running_abi().present()) {
      throw Unavailable("this kernel offers no Landlock",
                        "use Linux 5.13 or later with landlock in its lsm= list and, in a container, a "
                        "seccomp profile that allows it");
    }
    refuse_other_overlays(spec);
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
