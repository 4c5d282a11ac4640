#include "backends/common/launch.hpp"

#include "core/sys/landlock.hpp"
#include "core/sys/streams.hpp"

namespace sbx {
namespace {

void check_streams(std::vector<int> streams) {
  streams.insert(streams.end(), {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  for (const int stream : streams) {
    if (const auto status = status_of_stream(stream); status && S_ISDIR(status->st_mode))
      throw Error(cat("descriptor ", stream, " is a directory, which would lead out of the sandbox"),
                  "redirect it from a file or /dev/null");
  }
}

// The command shares the caller's process group, as it would under env(1), and Landlock keeps its signals
// from the other members. An older kernel cannot: there it gets a session of its own or, since that would
// cost it the terminal, loses kill(0).
void shield_callers_group(Launch& launch) {
  if (landlock::running_abi().scopes_signals() || launch.streams.has_own_terminal) return;
  launch.own_session = !open_controlling_terminal();
  launch.confinement->filter.denies_kill_of_own_group = !launch.own_session;
}

}  // namespace

Launch launch_for(const SandboxSpec& spec, const Backend& backend) {
  Launch launch{spec.argv, spec.environment, spec.start_directory(), spec.limits, spec.streams};
  launch.environment["SBX_BACKEND"] = backend.name;
  launch.environment.try_emplace("PWD", launch.directory);
  launch.needs_cgroup = backend.abilities.takes_cgroup && spec.limits.bound_whole_tree();
  launch.shares_network_with_gateway = spec.gateway.is_wanted && backend.abilities.has_gateway;
  if (launch.shares_network_with_gateway) {
    for (const auto& [name, value] : spec.gateway.variables) launch.environment[name] = value;
  } else if (spec.network.mode.value == NetworkMode::allowlist) {
    launch.environment["SBX_NETWORK"] = name_of(NetworkMode::off);
  }
  if (!backend.abilities.confines) {
    if (spec.starts_in_home) launch.environment["PWD"] = launch.directory = spec.place.directory;
    launch.environment["SBX_NETWORK"] = name_of(NetworkMode::open);
    return launch;
  }

  check_streams(spec.streams.extra);
  launch.confinement = Confinement{.filter = {.denies_user_namespaces = !spec.user_namespaces,
                                              .traps_execs = spec.traces_execs,
                                              .traps_files = spec.traces_files,
                                              .traps_writes = spec.traces_writes()},
                                   .run_as = spec.run_as};
  shield_callers_group(launch);
  return launch;
}

void allow_special_files(Launch& launch, const FileView& files) {
  for (const std::string& socket : files.sockets)
    launch.confinement->paths.push_back({socket, landlock::resolve_unix});
  for (const std::string& device : files.devices)
    launch.confinement->paths.push_back({device, landlock::device_rights});
}

void refuse_overlays(const SandboxSpec& spec) {
  if (std::ranges::any_of(spec.held, [](const HeldDirectory& held) { return held.copy.empty(); }) ||
      std::ranges::any_of(spec.files.rules,
                          [](const PathRule& rule) { return rule.overlay != Overlay::none; }))
    throw NoOverlay("only the native backend can lay an overlay");
}

}  // namespace sbx
