#include "backends/landlock/landlock.hpp"

#include <cstdlib>

#include "backends/common/gaps.hpp"
#include "backends/common/group_signals.hpp"
#include "backends/common/home_store.hpp"
#include "backends/common/launch.hpp"
#include "backends/common/privileges.hpp"
#include "backends/landlock/linked_home.hpp"
#include "backends/landlock/path_rules.hpp"
#include "core/base/digest.hpp"
#include "core/base/path.hpp"
#include "core/process/supervisor.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace landlock {
namespace {

Strings names_of(const std::vector<Furnishing>& furniture) {
  Strings names;
  for (const Furnishing& one : furniture) names.push_back(one.name);
  return names;
}

class Landlocked final : public Confinement {
 public:
  Landlocked(const SandboxSpec& spec, Abi abi)
      : spec_(spec),
        abi_(abi),
        launch_(launch_for(spec, "landlock")),
        shut_{.namespaces = !spec.user_namespaces,
              .internet_sockets = spec.network.mode.value != NetworkMode::open,
              .unix_sockets = !abi.governs_unix_sockets(),
              .shared_ipc = true,
              .truncation_by_name = !abi.governs_truncation()},
        furniture_(plan_furniture(spec)),
        scratch_(cat(real_path(spec.host_temp_dir).value_or("/tmp"), "/sbx-", random_hex(6))) {
    // Another user could not reach a home that is kept in root's state directory.
    if (!spec.run_as) kept_home_.emplace(spec, "linked", names_of(furniture_));
    home_ = kept_home_ && *kept_home_ ? kept_home_->path() : join_path(scratch_, "home");
    move_home(launch_.environment, spec, home_);
    launch_.environment["TMPDIR"] = temp_dir();
    launch_.disk_directories = {scratch_};
    if (spec.starts_in_home) launch_.environment["PWD"] = launch_.directory = home_;
    for (const StandInFile& file : spec.files.stand_ins) {
      if (!file.variable.empty()) launch_.environment[file.variable] = join_path(scratch_, file.variable);
    }
    shield_callers_group(abi, launch_, shut_);
  }

  const Launch& launch() const override { return launch_; }

  void set_up(const std::function<void()>& await_adoption) override {
    await_adoption();
    if (spec_.run_as) {
      hand_pipes_to(*spec_.run_as);
      create_files_as(*spec_.run_as);
    }
    if (::mkdir(scratch_.c_str(), 0700) != 0) {
      throw system_error(cat("make ", scratch_), errno, "set TMPDIR to a directory that you may write");
    }
    make_directories(temp_dir());
    make_directories(home_);
    furnish(home_, furniture_);
    for (const StandInFile& file : spec_.files.stand_ins) {
      if (!file.variable.empty()) replace_file(join_path(scratch_, file.variable), file.content);
    }
  }

  Fd confine() override {
    Ruleset ruleset(abi_, Ruleset::Governs::everything);
    allow_view(ruleset, spec_.files, replaced_files());
    ruleset.allow(scratch_, read_rights);
    ruleset.allow(temp_dir(), write_rights);
    ruleset.allow(home_, write_rights);
    // Debuggers write to /proc, but root could change the kernel's settings there.
    const bool is_root = ::geteuid() == 0 && !spec_.run_as;
    ruleset.allow("/proc", read_rights | (is_root ? 0 : write_file | truncate));
    drop_privileges(spec_.run_as);
    ruleset.enforce();
    return install_filter(shut_);
  }

  void clean_up() override { remove_tree(scratch_); }

 private:
  std::string temp_dir() const { return join_path(scratch_, "tmp"); }

  // The host's files whose stand-ins leave something out.
  Strings replaced_files() const {
    Strings paths;
    for (const StandInFile& file : spec_.files.stand_ins) {
      if (spec_.files.shows(file.path) && sbx::read_file(file.path) != file.content)
        paths.push_back(file.path);
    }
    return paths;
  }

  const SandboxSpec& spec_;
  Abi abi_;
  Launch launch_;
  FilterOptions shut_;
  std::vector<Furnishing> furniture_;
  std::string scratch_;
  std::optional<HomeStore> kept_home_;
  std::string home_;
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

  std::vector<Gap> gaps(const SandboxSpec& spec) const override {
    const Abi abi = running_abi();
    GapList gaps;
    add_path_gaps(gaps, spec.files);
    if (!spec.files.shows("/tmp")) gaps.add("tmp");
    if (!spec.files.shows(spec.home.path)) gaps.add("home-path");
    gaps.add("shared-memory");
    if (spec.network.mode.value != NetworkMode::open) gaps.add("loopback");
    if (!spec.files.shows("/dev/pts")) gaps.add("ptys");
    gaps.add("processes");
    gaps.add("metadata");
    if (!abi.scopes_signals()) gaps.add("signals");
    if (!abi.governs_unix_sockets()) gaps.add("unix-sockets");
    if (!abi.allows_reparenting()) gaps.add("rename");
    if (!can_trace_execs()) gaps.add("exec-trace");
    gaps.add_unsupported(spec);
    return gaps.take();
  }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    const Abi abi = running_abi();
    if (!abi.present()) {
      throw Unavailable("this kernel offers no Landlock",
                        "use Linux 5.13 or later with landlock in its lsm= list and, in a container, a "
                        "seccomp profile that allows it");
    }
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
