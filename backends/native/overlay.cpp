#include "backends/native/overlay.hpp"

#include <fcntl.h>
#include <sys/mount.h>

#include <cstring>

#include "core/base/path.hpp"
#include "core/inside/host_faults.hpp"
#include "core/model/backend.hpp"
#include "core/sys/beneath.hpp"

namespace sbx::native {

void lay_overlays(const SandboxSpec& spec) {
  for (const HeldDirectory& directory : spec.held) {
    if (directory.upper.empty()) continue;
    // The private home would be reached through the overlay.
    if (is_within(directory.upper, directory.path))
      throw NeedsCopy(cat("the box lies inside ", directory.path));
    if (::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) fail(Step::mounts, errno);
    // By descriptor, since commas and colons mean something in the options.
    const Fd lower = open_without_links(AT_FDCWD, directory.path),
             upper = open_without_links(AT_FDCWD, directory.upper),
             work = open_without_links(AT_FDCWD, directory.work);
    const auto name = [](const Fd& fd) { return cat("/proc/self/fd/", fd.get()); };
    // Unless it is volatile, its end syncs the whole file system.
    const std::string options =
        cat("userxattr,volatile,lowerdir=", name(lower), ",upperdir=", name(upper), ",workdir=", name(work));
    if (::mount("overlay", name(lower).c_str(), "overlay", MS_NOSUID | MS_NODEV, options.c_str()) != 0)
      throw NeedsCopy(cat("no overlay can be laid over ", directory.path, ": ", std::strerror(errno)));
  }
}

}  // namespace sbx::native
