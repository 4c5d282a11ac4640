#include "policy/sandbox/job_directory.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/config/profiles.hpp"
#include "policy/sandbox/environment.hpp"

namespace sbx {

void make_job_directory(SandboxSpec& spec, const Caller& caller, const Policy& policy) {
  const std::string directory = config::job_directory(caller);
  if (!contains(values_of(policy.filesystem.write), escape_glob(directory))) return;
  if (::mkdir(directory.c_str(), 0700) == 0 && spec.run_as &&
      ::lchown(directory.c_str(), spec.run_as->uid, spec.run_as->gid) != 0)
    throw system_error(cat("give ", directory, " to user ", spec.run_as->uid), errno, "run sbx as that user");
  if (is_directory(directory) && !is_kept_out("RUNNER_TEMP", policy))
    spec.environment.try_emplace("RUNNER_TEMP", directory);
}

}  // namespace sbx
