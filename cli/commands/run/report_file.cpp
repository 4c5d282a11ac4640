#include "cli/commands/run/report_file.hpp"

#include <fcntl.h>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"
#include "core/sys/resolve.hpp"

namespace sbx {
namespace {

constexpr int create_flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | O_NOCTTY;

Error cannot_write(const std::string& path, int error) {
  return system_error(cat("write the report ", path), error,
                      "give --report a file in a directory that you may write");
}

}  // namespace

ReportFile::ReportFile(const std::string& path, const std::string& workspace) : path_(path) {
  const ResolvedPath target = resolve(path);
  for (const Link& link : target.links) {
    if (is_within(link.path, workspace)) {
      throw Error(cat("the report ", path,
                      " is reached through a link in the workspace, which a command could have made"),
                  cat("name ", target.path, " itself if you mean it"));
    }
  }
  const bool is_own_stream =
      std::ranges::any_of(target.links, [](const Link& link) { return is_within(link.path, "/proc"); });
  if (is_own_stream) {
    file_ = Fd(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY));
  } else {
    file_ = Fd(::open(target.path.c_str(), create_flags | O_TRUNC | O_NONBLOCK, 0666));
    if (!target.found() || S_ISREG(target.mode)) real_path_ = target.path;
  }
  if (!file_) throw cannot_write(path, errno);
}

void ReportFile::write(const std::string& record) {
  if (!real_path_.empty()) {
    struct stat ours {};
    const auto named = link_status_of(real_path_);
    if (::fstat(file_.get(), &ours) != 0 || !named || named->st_ino != ours.st_ino ||
        named->st_dev != ours.st_dev) {
      const Fd directory = open_without_links(AT_FDCWD, std::string(parent_path(real_path_)));
      const std::string name(base_name(real_path_));
      ::unlinkat(directory.get(), name.c_str(), 0);
      file_ = Fd(::openat(directory.get(), name.c_str(), create_flags | O_EXCL, 0666));
      if (!file_)
        throw Error(cat("the command removed or replaced the report ", path_),
                    "do not rely on it; `sbx audit` has the record");
    }
    if (::ftruncate(file_.get(), 0) != 0) throw cannot_write(path_, errno);
  }
  if (!write_all(file_.get(), record + '\n')) throw cannot_write(path_, errno);
}

}  // namespace sbx
