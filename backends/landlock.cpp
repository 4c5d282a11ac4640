#include <dirent.h>

#include <set>

#include "backends/common/backends.hpp"
#include "backends/common/launch.hpp"
#include "backends/common/linked_home.hpp"
#include "core/base/path.hpp"
#include "core/model/gaps.hpp"
#include "core/model/sandbox_spec.hpp"
#include "core/supervisor/supervisor.hpp"
#include "core/sys/files.hpp"
#include "core/sys/landlock.hpp"
#include "core/sys/privileges.hpp"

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
    rules.insert(std::ranges::lower_bound(rules, held.copy, TreeOrder(), &PathRule::path),
                 {held.copy, Access::write, is_directory});
    for (std::string& word : spec.argv) word = with_path_moved(word, held.path, held.copy);
    for (auto& [name, value] : spec.environment) value = with_path_moved(value, held.path, held.copy);
    if (!is_within(spec.place.directory, held.path)) continue;
    spec.environment["PWD"] = spec.place.directory.replace(0, held.path.size(), held.copy);
  }
  return spec;
}

using PathSet = std::set<std::string, TreeOrder>;

bool holds_hidden(const std::string& directory, const PathSet& hidden) {
  const auto next = hidden.upper_bound(directory);
  return next != hidden.end() && is_below(*next, directory);
}

// A readable directory that holds something hidden is granted entry by entry.
void allow_around(Ruleset& ruleset, const std::string& path, std::uint64_t rights, const PathSet& hidden) {
  if (!holds_hidden(path, hidden)) return ruleset.allow(path, rights);
  ruleset.allow(path, rights & read_dir);
  for (const DirectoryEntry& entry : list_directory(path)) {
    const std::string inside = join_path(path, entry.name);
    if (entry.type != DT_LNK && !hidden.contains(inside)) allow_around(ruleset, inside, rights, hidden);
  }
}

void allow_devices(Ruleset& ruleset, const FileView& files, const PathSet& hidden) {
  for (const std::string_view name : basic_devices) ruleset.allow(cat("/dev/", name), device_rights);
  // Only masters: a rule on /dev/pts would open the user's other terminals too, so peers come from the
  // listener. In a container this is a link.
  ruleset.allow(real_path("/dev/ptmx").value_or("/dev/ptmx"), device_rights);
  // POSIX semaphores, and so Python's process pools, live here. It cannot be listed.
  const PathRule* own = files.rule_for("/dev/shm");
  const bool is_denied = own != nullptr && own->origin.layer != Layer::built_in;
  if (!holds_hidden("/dev/shm", hidden) && !is_denied && !files.has_rules_below("/dev/shm")) {
    ruleset.allow("/dev/shm", make_reg | remove_file | read_file | write_file | truncate);
  }
}

// The writable directory above RULE, or null. Landlock only adds rights, so RULE takes none away there.
const PathRule* writable_above(const FileView& files, const PathRule& rule) {
  const PathRule* above = files.rule_above(rule.path);
  while (above != nullptr && above->access != Access::write) above = files.rule_above(above->path);
  return above;
}

// Grants the host's paths that FILES shows, less those in WITHHELD, and the devices that all programs need.
void allow_view(Ruleset& ruleset, const FileView& files, const Strings& withheld) {
  PathSet hidden(withheld.begin(), withheld.end());
  for (const PathRule& rule : files.rules) {
    // The host's directory behind a private one is hidden like a denied one.
    if (rule.access == Access::deny || rule.access == Access::scratch) hidden.insert(rule.path);
  }
  for (const PathRule& rule : files.rules) {
    if (rule.access == Access::write) ruleset.allow(rule.path, write_rights);
    if (rule.access == Access::read) allow_around(ruleset, rule.path, read_rights, hidden);
  }
  allow_devices(ruleset, files, hidden);
  ruleset.allow_standard_streams();
}

class Landlocked final : public Confinement {
 public:
  Landlocked(const SandboxSpec& spec, Abi abi)
      : spec_(moved_to_copies(spec)),
        abi_(abi),
        launch_(launch_for(spec_, "landlock")),
        shut_{.namespaces = !spec.user_namespaces,
              .internet_sockets = spec.network.mode.value != NetworkMode::open,
              .unix_sockets = !abi.governs_unix_sockets(),
              .shared_namespaces = true,
              .truncation_by_name = !abi.governs_truncation(),
              .watches_files = spec.traces_files},
        home_(spec_, launch_, true) {
    launch_.environment["TMPDIR"] = temp_dir();
    // tmux ignores TMPDIR.
    if (!spec.files.shows("/tmp")) launch_.environment.try_emplace("TMUX_TMPDIR", temp_dir());
    launch_.disk_directories = {home_.scratch()};
    shield_callers_group(abi, launch_, shut_);
  }

  const Launch& launch() const override { return launch_; }

  void set_up(const std::function<void()>& await_adoption) override {
    await_adoption();
    if (spec_.run_as) {
      hand_pipes_to(*spec_.run_as);
      create_files_as(*spec_.run_as);
    }
    home_.make();
    make_directories(temp_dir());
  }

  Fd confine() override {
    Ruleset ruleset(abi_, Ruleset::Governs::everything);
    allow_view(ruleset, spec_.files, replaced_files(spec_.files));
    ruleset.allow(home_.scratch(), read_rights);
    ruleset.allow(temp_dir(), write_rights);
    ruleset.allow(home_.path(), write_rights);
    // Debuggers write to /proc, but root could change the kernel's settings there.
    const bool is_root = ::geteuid() == 0 && !spec_.run_as;
    ruleset.allow("/proc", read_rights | (is_root ? 0 : write_file | truncate));
    drop_privileges(spec_.run_as);
    ruleset.enforce();
    return install_filter(shut_);
  }

  Fd watch_files() override { return install_file_watch(shut_); }

  void clean_up() override { home_.remove_scratch(); }

 private:
  std::string temp_dir() const { return join_path(home_.scratch(), "tmp"); }

  const SandboxSpec spec_;
  Abi abi_;
  Launch launch_;
  FilterOptions shut_;
  LinkedHome home_;
};

void add_path_gaps(GapList& gaps, const FileView& files) {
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
  std::string_view name() const override { return "landlock"; }
  bool can_hold_changes() const override { return true; }

  std::vector<Gap> gaps(const SandboxSpec& spec) const override {
    const Abi abi = running_abi();
    GapList gaps;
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
    if (!abi.governs_unix_sockets()) gaps.add("unix-sockets");
    if (!abi.allows_reparenting()) gaps.add("rename");
    if (!can_trace_execs()) gaps.add("exec-trace");
    gaps.add_network_gaps(spec, name());
    return gaps.take();
  }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    const Abi abi = running_abi();
    if (!abi.present()) {
      throw Unavailable("this kernel offers no Landlock",
                        "use Linux 5.13 or later with landlock in its lsm= list and, in a container, a "
                        "seccomp profile that allows it");
    }
    insist_on_copies(spec);
    check_standard_streams();
    return start_sandbox(std::make_unique<Landlocked>(spec, abi));
  }
};

}  // namespace
}  // namespace landlock

const Backend& landlock_backend() {
  static const landlock::LandlockBackend backend;
  return backend;
}

}  // namespace sbx
