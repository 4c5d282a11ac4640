#include "core/process/leftovers.hpp"

#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx {

Leftovers::Leftovers(const Strings& paths) {
  for (const std::string& path : paths) (is_directory(path) ? directories_ : files_).push_back(path);
  before_ = versions();
}

std::map<std::string, std::string> Leftovers::versions() const {
  Strings paths = files_;
  for (const std::string& directory : directories_) {
    for (const DirectoryEntry& entry : list_directory(directory)) {
      if (!entry.name.starts_with('.')) paths.push_back(join_path(directory, entry.name));
    }
  }
  std::map<std::string, std::string> found;
  for (const std::string& path : paths) {
    const auto status = link_status_of(path);
    if (!status) continue;
    // A directory that stays the same one may be the workspace, or lead to it.
    found[path] = S_ISDIR(status->st_mode) ? cat(status->st_ino)
                                           : cat(status->st_ino, ' ', status->st_ctim.tv_sec, ' ',
                                                 status->st_ctim.tv_nsec, ' ', status->st_size);
  }
  return found;
}

Strings Leftovers::written() const {
  Strings paths;
  for (const auto& [path, version] : versions()) {
    const auto earlier = before_.find(path);
    if (earlier == before_.end() || earlier->second != version) paths.push_back(path);
  }
  return paths;
}

}  // namespace sbx
