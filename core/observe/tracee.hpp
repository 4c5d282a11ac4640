#pragma once

#include "core/observe/listener.hpp"
#include "core/observe/process_memory.hpp"

// Reading from a process that waits in a system call. Another of its threads could change the arguments
// afterwards, so what is read is a record and a guard rail, not a boundary.
namespace sbx::tracee {

// Whether there is a file to execute: a search along PATH tries many that are not there.
enum class Target { present, missing, not_executable };

// Of an exec. Nothing if the process may not be read.
std::optional<std::string> path_of(const Notification& exec, ProcessMemory& memory);
// Nothing if they cannot be read whole.
std::optional<Strings> argv_of(const Notification& exec, ProcessMemory& memory);
std::string directory_of(pid_t pid);
// Where PATH is a link, it becomes the file that the link leads to.
Target look_for(pid_t pid, std::string& path, const std::string& directory);

// The file behind /proc/self/exe or /dev/fd/3, or else PATH.
std::string through_own_links(pid_t pid, const std::string& path);

// What a call that names files is about to do with each. A path that cannot be read is empty.
std::vector<FileAccess> accesses_of(const Notification& call);
// The same, if it is to change anything.
std::optional<FileWrite> write_of(const Notification& call, const std::vector<FileAccess>& accesses);

}  // namespace sbx::tracee
