#include "backends/landlock/landlock.hpp"

#include "backends/common/gaps.hpp"
#include "backends/common/group_signals.hpp"
#include "backends/common/launch.hpp"
#include "backends/common/linked_home.hpp"
#include "backends/landlock/moved.hpp"
#include "backends/landlock/path_rules.hpp"
#include "core/base/path.hpp"
#include "core/process/supervisor.hpp"
#include "core/sys/files.hpp"
#include "core/sys/privileges.hpp"

namespace sbx {
namespace landlock {
namespace {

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
