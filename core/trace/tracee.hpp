#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include <optional>

#include "core/model/exec.hpp"

// Reading from a process that waits in execve or execveat. Another of its threads could change the arguments
// afterwards, so what is read is a record and a guard rail, not a boundary.
namespace sbx::tracee {

// Whether there is a file to execute: a search along PATH tries many that are not there.
enum class Target { present, missing, not_executable };

// Nothing if the process may not be read.
std::optional<std::string> path_of(const seccomp_notif& request);
std::string directory_of(pid_t pid);
// Where PATH is a link, it becomes the file that the link leads to.
Target look_for(pid_t pid, std::string& path, const std::string& directory);
// Nothing if they cannot be read whole.
std::optional<Strings> argv_of(const seccomp_notif& request);

}  // namespace sbx::tracee
