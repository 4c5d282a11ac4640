#include <fcntl.h>

#include <functional>

#include "backends/common/backends.hpp"
#include "backends/common/launch.hpp"
#include "backends/common/mount_plan.hpp"
#include "backends/common/mounted_view.hpp"
#include "backends/wrapped/helper.hpp"
#include "backends/wrapped/inner_init.hpp"
#include "core/base/path.hpp"
#include "core/inside/scratch.hpp"
#include "core/supervisor/supervisor.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"
#include "core/sys/privileges.hpp"
#include "core/sys/process_traits.hpp"
#include "core/sys/streams.hpp"

namespace sbx {
namespace bubblewrap {
namespace {

using Kind = MountStep::Kind;

// --dev makes these.
bool comes_with_dev(const MountStep& step) {
  if (parent_path(step.target) != "/dev") return false;
  return step.kind == Kind::devpts || contains(basic_devices, base_name(step.target)) ||
         (step.kind == Kind::link &&
          (step.source.starts_with("/proc/self/fd") || step.target == "/dev/ptmx"));
}

// --proc makes two of the kernel's controls read-only, and the others are bound from the host's /proc.
bool is_needless_control(const MountStep& step) {
  return step.kind == Kind::read_only &&
         (step.target == "/proc/bus" || step.target == "/proc/irq" || !exists(step.target));
}

// bwrap reads the whole table of mounts after each bind, so the trees that lengthen it most come last.
int turn_of(std::string_view target) {
  return is_within(target, "/sys") ? 3 : is_within(target, "/dev") ? 2 : is_within(target, "/proc") ? 1 : 0;
}
constexpr int turns = 4;

Strings bind_arguments(const MountStep& step) {
  const char* option = is_within(step.target, "/dev") && !step.is_directory ? "--dev-bind"
                       : !step.is_writable                                  ? "--ro-bind"
                       : is_within(step.target, "/dev")                     ? "--dev-bind"
                                                                            : "--bind";
  return {option, step.source, step.target};
}

Strings arguments_for(const MountStep& step, const std::function<int(std::string_view)>& descriptor_with) {
  switch (step.kind) {
    case Kind::scratch:
      return {"--perms", "1777", "--tmpfs", step.target};
    case Kind::home:
      return step.source.empty() ? Strings{"--perms", "0700", "--tmpfs", step.target} : bind_arguments(step);
    // bwrap cannot mount on a link, so a link is not pinned.
    case Kind::pin:
      return step.is_directory ? Strings{"--tmpfs", step.target} : Strings{};
    case Kind::mask:
    case Kind::open_mask:
      if (step.is_directory) return {"--perms", "0111", "--tmpfs", step.target};
      return {"--perms", "0000", "--ro-bind-data", cat(descriptor_with("")), step.target};
    case Kind::content:
      return {"--perms", "0644", step.is_writable ? "--file" : "--ro-bind-data",
              cat(descriptor_with(step.source)), step.target};
    case Kind::link:
      return {"--symlink", step.source, step.target};
    case Kind::proc:
      return {"--proc", step.target};
    // bwrap leaves /proc/sys writable for root. What the host's shows depends on the reader's namespaces.
    case Kind::read_only:
      return {"--ro-bind-try", step.target, step.target};
    default:
      return bind_arguments(step);
  }
}

Strings namespace_arguments(bool private_network) {
  Strings arguments{"--unshare-user",
                    "--unshare-pid",
                    "--unshare-ipc",
                    "--as-pid-1",
                    "--die-with-parent",
                    "--cap-drop",
                    "ALL"};
  if (private_network) arguments.emplace_back("--unshare-net");
  return arguments;
}

// Whether the bwrap at PROGRAM knows and allows --size.
bool can_size_tmpfs(const std::string& program) {
  // Asking it would cost another process in every run. A setuid bwrap refuses the option.
  using namespace std::string_view_literals;
  const auto status = status_of(program);
  return status && (status->st_mode & S_ISUID) == 0 &&
         mentions(read_file(program, 8 << 20).value_or(""), "--size\0"sv);
}

// DESCRIPTOR_WITH gives the number of a descriptor from which bwrap can read some content.
Strings mount_arguments(const std::vector<MountStep>& plan, std::optional<Bytes> scratch_size,
                        const std::function<int(std::string_view)>& descriptor_with) {
  const bool has_own_dev = std::ranges::find(plan, Kind::devpts, &MountStep::kind) != plan.end();
  Strings arguments;
  for (int turn = 0; turn < turns; ++turn) {
    Strings to_seal;
    if (has_own_dev && turn == turn_of("/dev")) {
      arguments.insert(arguments.end(), {"--dev", "/dev"});
      to_seal.emplace_back("/dev");
    }
    for (const MountStep& step : plan) {
      if (turn_of(step.target) != turn || (has_own_dev && comes_with_dev(step)) || is_needless_control(step))
        continue;
      if (scratch_size && (step.kind == Kind::scratch || (step.kind == Kind::home && step.source.empty())))
        arguments.insert(arguments.end(), {"--size", cat(*scratch_size)});
      for (std::string& word : arguments_for(step, descriptor_with)) arguments.push_back(std::move(word));
      if ((step.kind == Kind::mask || step.kind == Kind::open_mask) && step.is_directory)
        to_seal.push_back(step.target);
    }
    for (const std::string& directory : to_seal)
      arguments.insert(arguments.end(), {"--remount-ro", directory});
  }
  arguments.insert(arguments.end(), {"--remount-ro", "/"});
  return arguments;
}

class Bubblewrapped final : public Launcher {
 public:
  // bwrap runs as the workspace's owner, who could not reach a home that is kept in root's state directory.
  Bubblewrapped(const SandboxSpec& spec, std::string program)
      : spec_(spec), program_(std::move(program)), view_(spec, bubblewrap_backend(), !spec.run_as) {
    launch = view_.launch;
    launch.confinement->run_as.reset();
    for (const MountStep& step : view_.plan) {
      const bool is_fresh_home = step.kind == MountStep::Kind::home && step.source.empty();
      if (step.kind == MountStep::Kind::scratch || is_fresh_home)
        launch.memory_backed_directories.push_back(step.target);
    }
  }

  std::vector<int> descriptors() const override { return {output_.fd()}; }

  // The log is opened while bwrap starts. It is the supervisor that moves, since the keeper forks at once and
  // would pass a narrowed affinity on.
  void child_started(pid_t /*keeper*/) override { run_beside_this_process(::getpid()); }

  [[noreturn]] void become_init(const Inherited& inherited) override {
    if (view_.home && *view_.home) view_.populate_home(view_.home->path(), spec_);
    Strings argv = base_arguments();
    // The size is for each directory. Init holds their sum to the bound, with or without it.
    const auto size = can_size_tmpfs(program_) ? std::optional(scratch_bound(spec_.limits)) : std::nullopt;
    for (std::string& word : mount_arguments(view_.plan, size, inheritable_file))
      argv.push_back(std::move(word));
    argv.insert(argv.end(), {"--chdir", "/", "--"});
    for (std::string& word : init_command_line(launch, inherited)) argv.push_back(std::move(word));
    if (spec_.run_as) {
      give_pipes_to(*spec_.run_as);
      drop_privileges(spec_.run_as);
    }
    output_.exec(std::move(argv));
  }

  void explain_failure(int wait_status) override {
    const std::string problem = output_.complaint(program_, wait_status);
    // Only if the barest sandbox fails too is the host to blame.
    Strings barest = base_arguments();
    barest.insert(barest.end(), {"--ro-bind", "/", "/", "--proc", "/proc", "--", program_, "--version"});
    if (output_.succeeds(barest))
      throw Error(problem, "check that path and its permissions, or use another backend");
    throw Unavailable(problem, "use bubblewrap 0.5 or later, on a host that lets it make namespaces");
  }

 private:
  Strings base_arguments() const {
    Strings argv = namespace_arguments(spec_.network.mode.value != NetworkMode::open);
    argv.insert(argv.begin(), program_);
    return argv;
  }

  const SandboxSpec& spec_;
  std::string program_;
  MountedView view_;
  HelperOutput output_;
};

class BubblewrapBackend final : public Backend {
 public:
  BubblewrapBackend()
      : Backend("bubblewrap", {.holds_changes = true,
                               .has_gateway = true,
                               .takes_cgroup = true,
                               .grants_special_files = true}) {}

  void add_gaps(GapList& gaps, const SandboxSpec& spec) const override { add_gaps_of_helper(gaps, spec); }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    std::optional<std::string> program = find_helper("bwrap", spec);
    if (!program) throw Unavailable("bwrap is not installed", "install the package bubblewrap");
    refuse_overlays(spec);
    return start_sandbox(std::make_unique<Bubblewrapped>(spec, std::move(*program)));
  }
};

}  // namespace
}  // namespace bubblewrap

const Backend& bubblewrap_backend() {
  static const bubblewrap::BubblewrapBackend backend;
  return backend;
}

}  // namespace sbx
