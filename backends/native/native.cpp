#include "backends/native/native.hpp"

#include "backends/common/launch.hpp"
#include "backends/common/mounted_view.hpp"
#include "backends/native/git_configs.hpp"
#include "backends/native/mounts.hpp"
#include "backends/native/namespaces.hpp"
#include "backends/native/network.hpp"
#include "backends/native/overlay.hpp"
#include "backends/native/stream_guard.hpp"
#include "core/process/supervisor.hpp"
#include "core/sys/cpu_hint.hpp"
#include "core/sys/privileges.hpp"

namespace sbx {
namespace native {
namespace {

class Namespaced final : public Confinement {
 public:
  explicit Namespaced(const SandboxSpec& spec) : spec_(spec), view_(spec, "native", true) {
    // The root is part of the one tmpfs that holds all that is private.
    view_.launch.memory_backed_directories = {"/"};
    plan_git_configs(view_, spec.files.git_configs);
  }

  const Launch& launch() const override { return view_.launch; }
  bool has_pid_namespace() const override { return true; }
  pid_t fork_into_namespaces() override { return native::fork_into_namespaces(); }

  void adopt(pid_t init) override {
    run_beside_this_process(init);
    map_identities(init);
  }

  void set_up(const std::function<void()>& await_adoption) override {
    std::optional<PrivateNetwork> network;
    if (spec_.network.mode.value != NetworkMode::open) network.emplace();
    await_adoption();
    streams_.reopen_input_files(spec_.files);
    lay_overlays(spec_);
    if (spec_.run_as) {
      hand_pipes_to(*spec_.run_as);
      create_files_as(*spec_.run_as);
    }
    enter_new_root(view_.plan, spec_.limits);
    copy_git_configs(spec_.files.git_configs);
    StreamGuard::reopen_null_devices();
    if (network) network->enter();
  }

  Fd confine() override { return confine_within_mounts(view_.rules, spec_.run_as); }
  Fd watch_files() override { return install_file_watch(view_.rules.shut); }

  void after_command(const Channel& supervisor) override {
    streams_.return_offsets();
    return_git_configs(spec_.files.git_configs, supervisor);
  }

 private:
  const SandboxSpec& spec_;
  MountedView view_;
  StreamGuard streams_;
};

class NativeBackend final : public Backend {
 public:
  std::string_view name() const override { return "native"; }
  bool can_hold_changes() const override { return true; }

  std::vector<Gap> gaps(const SandboxSpec& spec) const override {
    GapList gaps;
    add_gaps_of_mounts(gaps, spec);
    gaps.add_network_gaps(spec, name());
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
