#include "backends/common/launch.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <tuple>

#include "core/base/error.hpp"

namespace sbx {

Launch launch_for(const SandboxSpec& spec, std::string_view backend) {
  Launch launch{spec.argv, spec.environment, spec.start_directory(), spec.limits, spec.streams};
  launch.environment["SBX_BACKEND"] = backend;
  launch.environment.try_emplace("PWD", launch.directory);
  return launch;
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
