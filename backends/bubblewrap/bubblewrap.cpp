#include "backends/bubblewrap/bubblewrap.hpp"

#include <fcntl.h>

#include "backends/bubblewrap/arguments.hpp"
#include "backends/common/launch.hpp"
#include "backends/wrapped/helper.hpp"
#include "backends/wrapped/helper_search.hpp"
#include "backends/wrapped/inner_init.hpp"
#include "core/base/path.hpp"
#include "core/limits/scratch.hpp"
#include "core/process/supervisor.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/cpu_hint.hpp"
#include "core/sys/privileges.hpp"

namespace sbx {
namespace bubblewrap {
namespace {

class Bubblewrapped final : public Confinement {
 public:
  // bwrap runs as the workspace's owner, who could not reach a home that is kept in root's state directory.
  Bubblewrapped(const SandboxSpec& spec, std::string program)
      : spec_(spec), program_(std::move(program)), view_(spec, "bubblewrap", !spec.run_as) {
    for (const MountStep& step : view_.plan) {
      const bool is_fresh_home = step.kind == MountStep::Kind::home && step.source.empty();
      if (step.kind == MountStep::Kind::scratch || is_fresh_home)
        view_.launch.memory_backed_directories.push_back(step.target);
    }
  }

  const Launch& launch() const override { return view_.launch; }

  // The log is opened while bwrap starts. It is the supervisor that moves, since the keeper forks at once and
  // would pass a narrowed affinity on.
  void adopt(pid_t /*keeper*/) override { run_beside_this_process(::getpid()); }

  void exec_helper(const InheritedSignals& signals, const Channel& channel, int terminal) override {
    if (view_.home && *view_.home) view_.furnish_home(view_.home->path(), spec_);
    Strings argv = base_arguments();
    // The size is for each directory. Init holds their sum to the bound, with or without it.
    const auto size = can_size_tmpfs(program_) ? std::optional(scratch_bound(spec_.limits)) : std::nullopt;
    for (std::string& word : mount_arguments(view_.plan, size, inheritable_file))
      argv.push_back(std::move(word));
    argv.insert(argv.end(), {"--chdir", "/", "--"});
    for (std::string& word : hand_over(view_.launch, view_.rules, signals, channel, terminal))
      argv.push_back(std::move(word));
    if (spec_.run_as) {
      hand_pipes_to(*spec_.run_as);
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
  std::string_view name() const override { return "bubblewrap"; }
  bool can_hold_changes() const override { return true; }

  std::vector<Gap> gaps(const SandboxSpec& spec) const override {
    GapList gaps;
    add_gaps_of_helper(gaps, spec);
    gaps.add_network_gaps(spec, name());
    return gaps.take();
  }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    std::optional<std::string> program = find_helper("bwrap", spec);
    if (!program) throw Unavailable("bwrap is not installed", "install the package bubblewrap");
    insist_on_copies(spec);
    check_standard_streams();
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
