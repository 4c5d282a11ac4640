#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/model/events.hpp"
#include "core/observe/trapped_calls.hpp"

// Reading from a process that waits in a system call. Another of its threads could change the arguments
// afterwards, so what is read is a record and a guard rail, not a boundary.
namespace sbx::tracee {

// Whether there is a file to execute: a search along PATH tries many that are not there.
enum class Target { present, missing, not_executable };

// False for a 32-bit program on a 64-bit kernel, whose calls have other numbers.
bool is_native(const seccomp_notif& request);
bool is_exec(const seccomp_notif& request);

std::optional<std::string> string_at(pid_t pid, std::uint64_t address, std::size_t longest);
// As many as can be read.
std::string bytes_at(pid_t pid, std::uint64_t address, std::size_t size);

// Nothing if the process may not be read.
std::optional<std::string> path_of(const seccomp_notif& request);
std::string directory_of(pid_t pid);
// Where PATH is a link, it becomes the file that the link leads to.
Target look_for(pid_t pid, std::string& path, const std::string& directory);
// Nothing if they cannot be read whole.
std::optional<Strings> argv_of(const seccomp_notif& request);

}  // namespace sbx::tracee

namespace sbx {

struct FileAccess {
  pid_t pid = 0;
  FileUse use = FileUse::look;  // never one of the two opens
  std::string path;             // absolute, but not normal; empty for a connection by IP
  int port = 0;                 // of such a connection
  bool may_create = false;      // for a change
  bool is_of_rename = false;    // its removal, or the creation that follows
};

// What the waiting call is about to do. Empty if it names nothing that can be read.
std::vector<FileAccess> accesses_of(const seccomp_notif& request);

}  // namespace sbx
