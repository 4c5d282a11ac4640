#pragma once

#include "backends/common/home_store.hpp"
#include "backends/common/mount_plan.hpp"
#include "core/model/backend.hpp"
#include "core/supervisor/launcher.hpp"
#include "core/sys/landlock.hpp"
#include "core/sys/seccomp.hpp"

// What the backends that build the command's view from mounts have in common.
namespace sbx {

struct MountedView {
  MountedView(const SandboxSpec& spec, const Backend& backend, bool keeps_home);

  // For a helper that makes the mounts: it would follow links that an earlier command has left where a mount
  // point belongs. Puts the mount points into HOME, the host's directory for the private home, and takes the
  // links and copies, which it places too, out of the plan.
  void populate_home(const std::string& directory, const SandboxSpec& spec);

  // The mounts decide what can be seen. Landlock closes the ways around them: inherited descriptors, FIFOs
  // and sockets. Its rules start with these, and all of the view.
  void allow_only_kernel_files();
  void allow(const std::string& path, std::uint64_t rights) {
    launch.confinement->paths.push_back({path, rights});
  }

  Launch launch;
  std::vector<MountStep> plan;
  std::optional<HomeStore> home;
};

void add_gaps_of_mounts(GapList& gaps, const SandboxSpec& spec);
// With those that any helper has which makes the mounts.
void add_gaps_of_helper(GapList& gaps, const SandboxSpec& spec);

}  // namespace sbx
