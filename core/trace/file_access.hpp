#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include <string>
#include <vector>

#include "core/trace/file_calls.hpp"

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
