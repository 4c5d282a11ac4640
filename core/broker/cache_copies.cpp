#include "core/broker/cache_copies.hpp"

#include <dirent.h>
#include <fcntl.h>

#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/sys/beneath.hpp"

namespace sbx::broker {
namespace {

// Another run may be looking, so it gets its name only once it is whole.
bool copy_file(const Fd& original, const struct stat& status, const Fd& directory, const std::string& name) {
  const std::string draft = ".sbx-" + random_hex(6);
  const Fd from(::open(path_through(original).c_str(), O_RDONLY | O_CLOEXEC));
  const Fd to(::openat(directory.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  const std::array<timespec, 2> times{status.st_atim, status.st_mtim};
  const bool has_failed = !copy_bytes(from.get(), to.get()) ||
                          ::fchmod(to.get(), status.st_mode & 0777) != 0 ||
                          ::futimens(to.get(), times.data()) != 0 ||
                          ::renameat(directory.get(), draft.c_str(), directory.get(), name.c_str()) != 0;
  if (has_failed) ::unlinkat(directory.get(), draft.c_str(), 0);
  return !has_failed;
}

}  // namespace

std::string CacheCopies::original_of(std::string_view path) const {
  for (const auto& [cache, copies] : plan_.caches) {
    if (is_within(path, copies)) return cat(cache, path.substr(copies.size()));
  }
  return {};
}

void CacheCopies::fetch(const std::string& path) {
  const std::string source = original_of(path), name(base_name(path));
  if (source.empty() || !plan_.files.shows(source) || !fetched_.insert(path).second) return;
  const Fd original = open_without_links(AT_FDCWD, source);
  const Fd directory = original ? open_without_links(AT_FDCWD, std::string(parent_path(path))) : Fd();
  struct stat theirs {
  }, ours{};
  if (!directory || ::fstat(original.get(), &theirs) != 0) return;
  // A copy has its original's time, so a later one there means that the host has changed it.
  if (::fstatat(directory.get(), name.c_str(), &ours, AT_SYMLINK_NOFOLLOW) == 0 &&
      file_time(ours.st_mtim) >= file_time(theirs.st_mtim))
    return;
  if (S_ISDIR(theirs.st_mode)) ::mkdirat(directory.get(), name.c_str(), (theirs.st_mode & 0777) | S_IRWXU);
  if (S_ISREG(theirs.st_mode) && !copy_file(original, theirs, directory, name))
    run_.say({"missing-cache",
              cat("cannot copy ", shell_quote(source),
                  " from your cache, so the command has missed it; check that the disk has room")});
  if (const auto target = S_ISLNK(theirs.st_mode) ? read_link(source) : std::nullopt)
    std::ignore = ::symlinkat(target->c_str(), directory.get(), name.c_str());
}

void CacheCopies::fetch_entries(const std::string& directory, bool at_any_depth) {
  const std::string source = original_of(directory);
  if (source.empty() || !plan_.files.shows(source)) return;
  if (!at_any_depth && !fetched_.insert(directory + '/').second) return;
  const Fd original = open_without_links(AT_FDCWD, source);
  for (const DirectoryEntry& entry : list_directory(path_through(original))) {
    fetch(join_path(directory, entry.name));
    if (at_any_depth && entry.type == DT_DIR) fetch_entries(join_path(directory, entry.name), true);
  }
}

}  // namespace sbx::broker
