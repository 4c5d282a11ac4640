#include "core/limits/delegation.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "core/base/text.hpp"
#include "core/limits/cgroup_files.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

constexpr std::string_view start_in_a_scope =
    "start sbx with `systemd-run --user --scope -p Delegate=yes` (as root, without --user)";

std::string named_cgroup() {
  const char* path = std::getenv("SBX_CGROUP");
  return path != nullptr ? path : "";
}

std::string own_cgroup() {
  constexpr std::string_view unified = "0::";
  const std::string memberships = read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(memberships, '\n')) {
    if (line.starts_with(unified) && line != "0::/")
      return cat("/sys/fs/cgroup", line.substr(unified.size()));
  }
  return "/sys/fs/cgroup";
}

// The kernel's way to delegate is to give a user the directory and some of its files. Root owns them all,
// so for root only systemd's mark counts.
bool was_handed_over(int directory) {
  if (::geteuid() == 0) {
    return std::ranges::any_of(std::array{"trusted.delegate", "user.delegate"},
                               [directory](const char* mark) {
                                 char value = 0;
                                 return ::fgetxattr(directory, mark, &value, 1) == 1 && value == '1';
                               });
  }
  return std::ranges::all_of(
      std::array{".", "cgroup.procs", "cgroup.subtree_control"}, [directory](const char* file) {
        struct stat status {};
        return ::fstatat(directory, file, &status, 0) == 0 && status.st_uid == ::geteuid();
      });
}

}  // namespace

bool names_a_cgroup() { return !named_cgroup().empty(); }

Error unusable_cgroup(const std::string& path, std::string_view problem) {
  if (!names_a_cgroup()) {
    return Error(cat("cannot use sbx's own cgroup, ", path, ": ", problem),
                 cat(start_in_a_scope, ", or name a delegated cgroup in SBX_CGROUP"));
  }
  return Error(cat("cannot use SBX_CGROUP, ", path, ": ", problem),
               "unset it, or name a version 2 cgroup that has the memory and pids controllers and no "
               "processes, in a subtree that is delegated to you and holds sbx");
}

Delegation find_delegation() {
  Delegation found{.path = names_a_cgroup() ? named_cgroup() : own_cgroup(), .is_named = names_a_cgroup()};
  const auto unusable = [&found](std::string_view problem) { return unusable_cgroup(found.path, problem); };
  if (!found.path.starts_with('/')) throw unusable("it is not an absolute path");
  found.directory = Fd(::open(found.path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const int directory = found.directory.get();
  struct statfs kind {};
  if (directory < 0 || ::fstatfs(directory, &kind) != 0) throw unusable(std::strerror(errno));
  if (kind.f_type != CGROUP2_SUPER_MAGIC) {
    if (found.is_named) throw unusable("it is not a version 2 cgroup");
    throw Error("/sys/fs/cgroup is not a version 2 hierarchy",
                cat("boot with systemd.unified_cgroup_hierarchy=1, and ", start_in_a_scope));
  }
  if (!found.is_named && !was_handed_over(directory)) throw unusable("it is not delegated");

  const std::string controllers = cgroup::read(directory, "cgroup.controllers");
  for (const std::string_view needed : {"memory", "pids"}) {
    if (!contains(split(controllers, ' '), needed))
      throw unusable(cat("it lacks the ", needed, " controller"));
  }
  found.holds_only_sbx = cgroup::read(directory, "cgroup.procs") == cat(::getpid());
  // Such as a terminal's, which belongs to the user but is not for sbx to rearrange.
  if (!found.is_named && !found.holds_only_sbx) throw unusable("other processes share it");
  return found;
}

}  // namespace sbx
