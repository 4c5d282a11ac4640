#pragma once

#include "backends/common/home_store.hpp"
#include "backends/common/mount_plan.hpp"
#include "core/model/gaps.hpp"
#include "core/supervisor/launcher.hpp"
#include "core/sys/seccomp.hpp"

// What the backends that build the command's view from mounts have in common.
namespace sbx {

// The mounts decide what can be seen. These close the ways around them: inherited descriptors, FIFOs and
// sockets.
struct InnerRules {
  bool governs_files = true;
  Strings readable{"/"};
  Strings writable;
  // Readable ones that can be reached through read-only mounts alone.
  Strings sealed;
  FilterOptions shut;

  auto fields() { return std::tie(governs_files, readable, writable, sealed, shut); }
};

struct MountedView {
  MountedView(const SandboxSpec& spec, std::string_view backend, bool keeps_home);

  // For a helper that makes the mounts: it would follow links that an earlier command has left where a mount
  // point belongs. Puts the mount points into HOME, the host's directory for the private home, and takes the
  // links, which it places too, out of the plan.
  void furnish_home(const std::string& directory, const SandboxSpec& spec);

  Launch launch;
  InnerRules rules;
  std::vector<MountStep> plan;
  std::optional<HomeStore> home;
};

// In the command's process. Gives the listener for its execs.
Fd confine_within_mounts(const InnerRules& rules, const std::optional<Identity>& user);

void add_gaps_of_mounts(GapList& gaps, const SandboxSpec& spec);
// With those that any helper has which makes the mounts.
void add_gaps_of_helper(GapList& gaps, const SandboxSpec& spec);

}  // namespace sbx
