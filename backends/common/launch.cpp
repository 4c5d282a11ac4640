#include "backends/common/launch.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <tuple>

#include "core/model/backend.hpp"
#include "core/sys/files.hpp"

namespace sbx {

Launch launch_for(const SandboxSpec& spec, std::string_view backend) {
  Launch launch{spec.argv, spec.environment, spec.start_directory(), spec.limits, spec.streams};
  launch.environment["SBX_BACKEND"] = backend;
  launch.environment.try_emplace("PWD", launch.directory);
  launch.takes_cgroup = takes_cgroup(backend);
  launch.lends_network = spec.gateway.is_wanted && can_have_gateway(backend);
  if (launch.lends_network) {
    for (const auto& [name, value] : spec.gateway.variables) launch.environment[name] = value;
  } else if (spec.network.mode.value == NetworkMode::allowlist && backend != "none") {
    launch.environment["SBX_NETWORK"] = name_of(NetworkMode::off);
  }
  return launch;
}

bool can_have_gateway(std::string_view backend) { return backend == "native" || backend == "bubblewrap"; }

bool takes_cgroup(std::string_view backend) {
  return contains(std::array{"native", "landlock", "bubblewrap", "none", "host"}, backend);
}

void insist_on_copies(const SandboxSpec& spec) {
  if (std::ranges::any_of(spec.held, [](const HeldDirectory& held) { return held.copy.empty(); }))
    throw NeedsCopy("only the native backend can lay an overlay");
}

std::optional<std::string> path_of_stream(int stream) {
  const std::optional<std::string> path = read_link(cat("/proc/self/fd/", stream));
  const auto found = path ? link_status_of(*path) : std::nullopt;
  struct stat status {};
  const bool is_same = found && ::fstat(stream, &status) == 0 && found->st_dev == status.st_dev &&
                       found->st_ino == status.st_ino;
  return is_same ? path : std::nullopt;
}

std::string terminal_on(const Streams& streams) {
  for (const int stream : streams.standard) {
    if (const auto path = ::isatty(stream) != 0 ? path_of_stream(stream) : std::nullopt) return *path;
  }
  return {};
}

void check_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    struct stat status {};
    if (::fstat(stream, &status) == 0 && S_ISDIR(status.st_mode)) {
      throw Error(cat("descriptor ", stream, " is a directory, which would lead out of the sandbox"),
                  "redirect it from a file or /dev/null");
    }
  }
}

void hand_pipes_to(const Identity& user) {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    struct statfs kind {};
    if (::fstatfs(stream, &kind) == 0 && kind.f_type == PIPEFS_MAGIC)
      std::ignore = ::fchown(stream, user.uid, user.gid);
  }
}

}  // namespace sbx
