#include "backends/native/native.hpp"

#include "backends/common/gaps.hpp"
#include "backends/common/group_signals.hpp"
#include "backends/common/home_store.hpp"
#include "backends/common/launch.hpp"
#include "backends/common/privileges.hpp"
#include "backends/common/ruleset.hpp"
#include "backends/native/mounts.hpp"
#include "backends/native/namespaces.hpp"
#include "backends/native/network.hpp"
#include "backends/native/stream_guard.hpp"
#include "core/base/path.hpp"
#include "core/process/supervisor.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace native {
namespace {

// Rules on files forbid all mounting, which is what a command wants its own namespaces for.
bool landlock_governs_files(const SandboxSpec& spec, landlock::Abi abi) {
  return abi.allows_reparenting() && !spec.user_namespaces;
}

bool landlock_governs_sockets(const SandboxSpec& spec, landlock::Abi abi) {
  return landlock_governs_files(spec, abi) && abi.governs_unix_sockets();
}

Strings listening_sockets() {
  const std::string table = read_file("/proc/net/unix", 64 << 20).value_or("");
  Strings sockets;
  for (const std::string_view line : split(table, '\n')) {
    const std::size_t start = line.find(" /");
    const auto path =
        start == std::string_view::npos ? std::nullopt : real_path(std::string(line.substr(start + 1)));
    const auto status = path && !contains(sockets, *path) ? status_of(*path) : std::nullopt;
    if (status && S_ISSOCK(status->st_mode)) sockets.push_back(*path);
  }
  return sockets;
}

HostFacts host_facts(const SandboxSpec& spec, landlock::Abi abi) {
  return {.terminal = terminal_on(spec.streams),
          .sockets = landlock_governs_sockets(spec, abi) ? Strings() : listening_sockets(),
          .runs_as_root = ::geteuid() == 0 && !spec.run_as};
}

class Namespaced final : public Confinement {
 public:
  explicit Namespaced(const SandboxSpec& spec)
      : spec_(spec),
        abi_(landlock::running_abi()),
        launch_(launch_for(spec, "native")),
        shut_{.namespaces = !spec.user_namespaces},
        plan_(plan_mounts(spec, host_facts(spec, abi_))),
        home_(spec, "mounted", placed_in_home(plan_, spec)) {
    launch_.watched = spec.watched;
    launch_.memory_backed_directory = "/";
    shield_callers_group(abi_, launch_, shut_);
    const auto home = std::ranges::find(plan_, MountStep::Kind::home, &MountStep::kind);
    if (home != plan_.end() && home_) home->source = home_.path();
  }

  const Launch& launch() const override { return launch_; }
  bool has_pid_namespace() const override { return true; }
  pid_t fork_into_namespaces() override { return native::fork_into_namespaces(); }
  void adopt(pid_t init) override { map_identities(init); }

  void set_up(const std::function<void()>& await_adoption) override {
    std::optional<PrivateNetwork> network;
    if (spec_.network.mode.value != NetworkMode::open) network.emplace();
    await_adoption();
    streams_.reopen_input_files(spec_.files);
    if (spec_.run_as) {
      hand_pipes_to(*spec_.run_as);
      create_files_as(*spec_.run_as);
    }
    enter_new_root(plan_);
    StreamGuard::reopen_null_devices();
    if (network) network->enter();
  }

  Fd confine() override {
    landlock::Ruleset ruleset = file_rules();
    drop_privileges(spec_.run_as);
    ruleset.enforce();
    return install_filter(shut_);
  }

  void after_command() override { streams_.return_offsets(); }

 private:
  // The mounts decide what can be seen. These rules close the ways around them: inherited descriptors,
  // FIFOs and sockets.
  landlock::Ruleset file_rules() const {
    using Governs = landlock::Ruleset::Governs;
    landlock::Ruleset ruleset(abi_, landlock_governs_files(spec_, abi_)
                                        ? Governs::everything
                                        : Governs::signals_and_abstract_sockets);
    ruleset.allow("/", landlock::read_rights);
    for (const std::string_view name : basic_devices)
      ruleset.allow(cat("/dev/", name), landlock::device_rights);
    for (const char* terminals : {"/dev/console", "/dev/pts"})
      ruleset.allow(terminals, landlock::device_rights);
    ruleset.allow("/proc", landlock::write_file | landlock::truncate);
    for (const PathRule& rule : spec_.files.rules) {
      if (rule.access == Access::write || rule.access == Access::scratch)
        ruleset.allow(rule.path, landlock::write_rights);
    }
    ruleset.allow_standard_streams();
    return ruleset;
  }

  const SandboxSpec& spec_;
  landlock::Abi abi_;
  Launch launch_;
  FilterOptions shut_;
  std::vector<MountStep> plan_;
  HomeStore home_;
  StreamGuard streams_;
};

class NativeBackend final : public Backend {
 public:
  std::string_view name() const override { return "native"; }

  std::vector<Gap> gaps(const SandboxSpec& spec) const override {
    const landlock::Abi abi = landlock::running_abi();
    GapList gaps;
    if (!landlock_governs_files(spec, abi)) gaps.add("landlock");
    if (!landlock_governs_sockets(spec, abi)) gaps.add("host-sockets");
    if (!can_trace_execs()) gaps.add("exec-trace");
    gaps.add_unsupported(spec);
    return gaps.take();
  }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    check_standard_streams();
    return start_sandbox(std::make_unique<Namespaced>(spec));
  }
};

}  // namespace
}  // namespace native

const Backend& native_backend() {
  static const native::NativeBackend backend;
  return backend;
}

}  // namespace sbx
