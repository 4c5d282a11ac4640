#include "core/inside/scratch.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>

#include "core/base/path.hpp"
#include "core/sys/fd.hpp"
#include "core/sys/files.hpp"

namespace sbx {

Bytes scratch_bound(const LimitPolicy& limits) {
  // The sandbox's own few files must fit, and to a tmpfs a size of 0 means no bound.
  constexpr Bytes mebibyte = 1 << 20;
  struct sysinfo machine {};
  ::sysinfo(&machine);
  const Bytes share = Bytes{machine.totalram} * machine.mem_unit / 4 / mebibyte * mebibyte;
  return std::max(limits.memory.value == 0 ? share : std::min(share, limits.memory.value), mebibyte);
}

std::uint64_t scratch_file_bound(const LimitPolicy& limits) {
  return std::max<std::uint64_t>(scratch_bound(limits) / 4096, 16'384);
}

ScratchUse use_of_file_systems(const Strings& directories) {
  ScratchUse use;
  for (const std::string& directory : directories) {
    struct statfs space {};
    if (::statfs(directory.c_str(), &space) != 0) continue;
    use.bytes += (space.f_blocks - space.f_bfree) * static_cast<Bytes>(space.f_bsize);
    use.files += space.f_files - space.f_ffree;
  }
  return use;
}

DiskWalk::DiskWalk(const Strings& directories) {
  for (const std::string& directory : directories) enter(AT_FDCWD, directory.c_str());
}

void DiskWalk::enter(int parent, const char* name) {
  // Each level holds a descriptor, and init needs some for its other work.
  constexpr std::size_t deepest = 128;
  if (open_.size() >= deepest) return;
  Fd directory(::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (DIR* stream = directory ? ::fdopendir(directory.get()) : nullptr) {
    directory.release();
    open_.emplace_back(stream);
  }
}

void DiskWalk::go_on_until(std::chrono::steady_clock::time_point pause) {
  while (!is_finished() && std::chrono::steady_clock::now() < pause) {
    const dirent* entry = ::readdir(open_.back().get());
    if (entry == nullptr) {
      open_.pop_back();
      continue;
    }
    const std::string_view name = entry->d_name;
    const int parent = ::dirfd(open_.back().get());
    struct statx status {};
    if (name == "." || name == ".." ||
        ::statx(parent, entry->d_name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &status) != 0)
      continue;
    // Such as a workspace that lies in a temporary home.
    if ((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) continue;
    // A file with several names is met once for each.
    const Bytes names = S_ISDIR(status.stx_mode) ? 1 : std::max<Bytes>(status.stx_nlink, 1);
    use_.bytes += status.stx_blocks * 512 / names;
    ++use_.files;
    if (S_ISDIR(status.stx_mode)) enter(parent, entry->d_name);
  }
}

std::string limit_message(const std::string& limit) {
  const std::string stopped = cat("stopped at its limit on ", replace_all(limit, "_", " "));
  if (limit == scratch_limit_name) {
    return cat(stopped, " (", format_size(scratch_bound({})), ", or ", scratch_file_bound({}),
               " files); point TMPDIR at a directory in the workspace, with -e");
  }
  return cat(stopped, "; raise limits.", limit, " or --", replace_all(limit, "_", "-"));
}

}  // namespace sbx
