#include "backends/native/namespaced.hpp"

#include "backends/native/git_configs.hpp"
#include "backends/native/namespaces.hpp"
#include "core/inside/stream_guard.hpp"
#include "core/sys/cpu_hint.hpp"

namespace sbx::native {
namespace {

// The descriptor of an input file would be a way to a writable mount of the same directory.
Strings sealed_directories(const std::vector<MountStep>& plan) {
  Strings sealed;
  if (StreamGuard::has_input_file()) return sealed;
  for (const MountStep& step : plan) {
    if (step.kind == MountStep::Kind::host && step.ground == MountStep::Ground::fresh && step.is_directory &&
        !step.is_writable)
      sealed.push_back(step.target);
  }
  return sealed;
}

}  // namespace

pid_t Namespaced::fork_into_namespaces() { return native::fork_into_namespaces(); }

void Namespaced::adopt(pid_t init) {
  run_beside_this_process(init);
  map_identities(init);
}

void Namespaced::after_command(const Channel& supervisor) {
  return_git_configs(blueprint.git_configs, supervisor);
}

void Namespaced::plan_for(const SandboxSpec& spec) {
  MountedView view(spec, "native", true);
  // The root is part of the one tmpfs that holds all that is private.
  view.launch.memory_backed_directories = {"/"};
  view.rules.sealed = sealed_directories(view.plan);
  plan_git_configs(view, spec.files.git_configs);
  blueprint = {std::move(view.launch), std::move(view.rules), std::move(view.plan), spec.files.git_configs,
               spec.run_as};
  home_ = std::move(view.home);
}

void Namespaced::settle_in() const {
  copy_git_configs(blueprint.git_configs);
  StreamGuard::reopen_null_devices();
}

}  // namespace sbx::native
