#include "core/changes/git/lock_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include <array>
#include <tuple>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"

namespace sbx::git {

LockFile::LockFile(const Fd& directory, const std::string& path)
    : directory_(directory), path_(path), name_(cat(base_name(path), ".lock")) {
  for (int tries = 0;
       !(file_ = Fd(::openat(directory.get(), name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644)));
       ++tries) {
    if (errno != EEXIST || tries == 100)
      throw system_error(cat("make ", path, ".lock"), errno, "remove it if no git is running");
    ::poll(nullptr, 0, 10);
  }
}

LockFile::~LockFile() {
  if (file_) ::unlinkat(directory_.get(), name_.c_str(), 0);
}

void LockFile::commit(std::string_view content, const struct stat& old) {
  const std::array<timespec, 2> times{old.st_atim, old.st_mtim};
  std::ignore = ::fchown(file_.get(), old.st_uid, old.st_gid);
  if (!write_all(file_.get(), content) || ::fchmod(file_.get(), old.st_mode & 0666) != 0 ||
      ::futimens(file_.get(), times.data()) != 0 ||
      ::renameat(directory_.get(), name_.c_str(), directory_.get(), std::string(base_name(path_)).c_str()) !=
          0)
    throw system_error(cat("write ", path_), errno);
  file_ = Fd();
}

}  // namespace sbx::git
