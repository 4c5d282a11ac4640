#include <fcntl.h>
#include <sched.h>

#include "backends/common/backends.hpp"
#include "backends/common/mounted_view.hpp"
#include "backends/common/overlay_store.hpp"
#include "core/base/path.hpp"
#include "core/inside/host_faults.hpp"
#include "core/inside/native_init.hpp"
#include "core/inside/scratch.hpp"
#include "core/supervisor/supervisor.hpp"
#include "core/sys/files.hpp"
#include "core/sys/process_traits.hpp"
#include "core/sys/streams.hpp"

namespace sbx {
namespace native {
namespace {

bool write_setting(pid_t child, std::string_view name, std::string_view value) {
  const Fd file(::open(cat("/proc/", child, '/', name).c_str(), O_WRONLY | O_CLOEXEC));
  return file && write_all(file.get(), value);
}

// Every id that exists here, which in a container is less than all.
std::string whole_map(std::string_view name) {
  const std::string own = read_file(cat("/proc/self/", name)).value_or("");
  std::string map;
  for (const std::string_view line : split(trim(own), '\n')) {
    std::vector<std::string_view> fields = split(line, ' ');
    std::erase(fields, "");
    if (fields.size() == 3) map += cat(fields[0], ' ', fields[0], ' ', fields[2], '\n');
  }
  return map;
}

bool map_all(pid_t child, std::string_view name) {
  if (::geteuid() != 0) return false;
  if (write_setting(child, name, "0 0 4294967295")) return true;
  const std::string map = whole_map(name);
  return !map.empty() && write_setting(child, name, map);
}

// Each user and group is itself inside. Root maps all, and anyone else just their own.
void map_identities(pid_t child) {
  const auto map_one = [child](std::string_view name, unsigned id) {
    return write_setting(child, name, cat(id, ' ', id, " 1"));
  };
  const bool has_users = map_all(child, "uid_map") || map_one("uid_map", ::geteuid());
  const bool has_groups =
      has_users && (map_all(child, "gid_map") ||
                    (write_setting(child, "setgroups", "deny") && map_one("gid_map", ::getegid())));
  if (!has_groups) fail(Step::identity, errno);
}

// Init is the supervisor's own child, and the first process of its namespaces.
struct NativeLauncher final : Launcher {
  pid_t start_child(SpawnOptions options, const Inherited& inherited) override {
    options.clone_flags |= CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC;
    const pid_t child = try_spawn(options, [&] {
      Init(inherited.signals, inherited.supervisor, inherited.terminal).run([this](Init& init) {
        return run_native_init(init, prelude);
      });
    });
    if (child < 0) fail(Step::user_namespace, errno);
    return child;
  }

  void child_started(pid_t init) override {
    run_beside_this_process(init);
    map_identities(init);
  }

  NativePrelude prelude;
  std::optional<HomeStore> home;
  std::vector<OverlayStore> overlays;
};

// Git changes its config by renaming a new file over it, which a read-only mount forbids. But it follows a
// link there, so a link to a private copy is mounted over the real one.
void redirect_git_configs(MountedView& view, const std::vector<GitConfig>& configs) {
  if (configs.empty()) return;
  std::erase_if(view.plan, [&configs](const MountStep& step) {
    return step.kind == MountStep::Kind::content &&
           std::ranges::count(configs, step.target, &GitConfig::path) > 0;
  });
  for (MountStep& step : view.plan) {
    const auto config = std::ranges::find(configs, step.target, &GitConfig::path);
    if (config == configs.end() || step.kind != MountStep::Kind::host) continue;
    step.kind = MountStep::Kind::mounted_link;
    step.source = git_copy_path(config - configs.begin());
  }
  view.plan.push_back({MountStep::Kind::scratch, std::string(git_copies_directory), "", true, true});
  view.allow(std::string(git_copies_directory), landlock::write_rights);
}

bool is_input_file(int stream) {
  const auto status = status_of_stream(stream);
  return status && S_ISREG(status->st_mode) && (::fcntl(stream, F_GETFL) & O_ACCMODE) == O_RDONLY;
}

// Each open asks Landlock whether the file may be truncated too, and Landlock walks up to the root in
// search of that right. A read-only mount forbids truncation anyway, so to grant it there only ends the walk
// early.
void shorten_landlock_walks(MountedView& view) {
  for (const MountStep& step : view.plan) {
    if (step.kind == MountStep::Kind::host && step.ground == MountStep::Ground::fresh && step.is_directory &&
        !step.is_writable)
      view.allow(step.target, landlock::read_rights | landlock::truncate);
  }
}

NativePlan plan_for(const SandboxSpec& spec, MountedView& view) {
  NativePlan plan{.git_configs = spec.files.git_configs, .refuses_lookups = spec.gateway.refuses_lookups};
  bool has_input_file = false;
  const auto add_input = [&](int inside, int stream) {
    if (!is_input_file(stream)) return;
    has_input_file = true;
    if (const auto path = path_of_stream(stream); path && !spec.files.is_writable(*path))
      plan.input_files.push_back({inside, *path});
  };
  for (int inside = 0; inside < 3; ++inside) add_input(inside, spec.streams.standard[inside]);
  for (const int stream : spec.streams.extra) add_input(stream, stream);
  // The descriptor of an input file may be a way to a writable mount of the same directory.
  if (!has_input_file) shorten_landlock_walks(view);
  redirect_git_configs(view, spec.files.git_configs);
  for (const HeldDirectory& directory : spec.held) {
    // The private home would be reached through the overlay.
    if (is_within(directory.upper, directory.path))
      throw NoOverlay(cat("the box lies inside ", directory.path));
    if (!directory.upper.empty()) plan.overlays.push_back(directory);
  }
  // The root is part of the one tmpfs that holds all that is private.
  view.launch.memory_backed_directories = {"/"};
  plan.launch = std::move(view.launch);
  plan.mounts = std::move(view.plan);
  return plan;
}

NativePrelude prelude_for(const Launch& launch, NetworkMode network, std::vector<MountStep> mounts) {
  return {launch.streams,
          launch.needs_cgroup,
          network != NetworkMode::open,
          scratch_bound(launch.limits),
          scratch_file_bound(launch.limits),
          std::move(mounts)};
}

// Init needs only its prelude to begin, so that can be guessed before the policy is read. A wrong guess costs
// time and nothing else: that init is dropped, and another begins with the real one.
class NativeStart final : public HeadStart {
 public:
  void guess() { begin(prelude_for({}, NetworkMode::off, usual_mounts(::geteuid() == 0)), {}); }

  std::unique_ptr<Sandbox> complete(const SandboxSpec& spec) override {
    MountedView view(spec, native_backend(), true);
    std::vector<OverlayStore> overlays;
    for (MountStep& step : view.plan) {
      if (step.kind == MountStep::Kind::overlay && view.home && *view.home &&
          spec.files.rule_for(step.target)->overlay == Overlay::kept)
        overlays.emplace_back(spec, step);
    }
    NativePlan plan = plan_for(spec, view);
    const NativePrelude prelude =
        prelude_for(plan.launch, spec.network.mode.value, take_usual_mounts(plan.mounts));
    if (!sandbox_ || launcher_->prelude != prelude) begin(prelude, plan.launch);
    launcher_->launch = plan.launch;
    launcher_->home = std::move(view.home);
    launcher_->overlays = std::move(overlays);
    sandbox_->send(std::move(plan));
    return std::move(sandbox_);
  }

 private:
  void begin(const NativePrelude& prelude, const Launch& launch) {
    sandbox_.reset();
    auto launcher = std::make_unique<NativeLauncher>();
    launcher->prelude = prelude;
    launcher->launch = launch;
    launcher_ = launcher.get();
    sandbox_ = start_sandbox(std::move(launcher));
  }

  std::unique_ptr<SupervisedSandbox> sandbox_;
  NativeLauncher* launcher_ = nullptr;  // the sandbox's
};

class NativeBackend final : public Backend {
 public:
  NativeBackend()
      : Backend("native", {.holds_changes = true,
                           .has_gateway = true,
                           .takes_cgroup = true,
                           .sees_lookups = true,
                           .hosts_sessions = true,
                           .grants_special_files = true}) {}

  void add_gaps(GapList& gaps, const SandboxSpec& spec) const override { add_gaps_of_mounts(gaps, spec); }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    return NativeStart().complete(spec);
  }

  std::unique_ptr<HeadStart> start_ahead() const override {
    auto start = std::make_unique<NativeStart>();
    try {
      start->guess();
    } catch (const Error&) {
      // The real beginning will say why.
      return nullptr;
    }
    return start;
  }
};

}  // namespace
}  // namespace native

const Backend& native_backend() {
  static const native::NativeBackend backend;
  return backend;
}

}  // namespace sbx
