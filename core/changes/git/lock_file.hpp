#pragma once

#include <sys/stat.h>
#include <string>

#include "core/sys/fd.hpp"

namespace sbx::git {

// Git's lock on the file at PATH, in DIRECTORY. Throws if another holds it for a second.
class LockFile {
 public:
  LockFile(const Fd& directory, const std::string& path);
  LockFile(const LockFile&) = delete;
  ~LockFile();

  // Puts CONTENT in the file's place, with the owner, mode and times of the OLD one. That ends the lock.
  void commit(std::string_view content, const struct stat& old);

 private:
  const Fd& directory_;
  std::string path_, name_;
  Fd file_;
};

}  // namespace sbx::git
