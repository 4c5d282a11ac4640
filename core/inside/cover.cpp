#include "core/inside/cover.hpp"

#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "core/base/error.hpp"
#include "core/inside/mounts.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/mount_calls.hpp"
#include "core/sys/spawn.hpp"

namespace sbx {
namespace {

Cover join_and_mount(const Fd& mount_namespace, const MountStep& step,
                     const std::optional<Identity>& run_as) {
  if (run_as) create_files_as(*run_as);
  // Whoever made a user namespace has all capabilities in it. EINVAL means that it is ours already.
  const Fd owner(::ioctl(mount_namespace.get(), NS_GET_USERNS));
  if (!owner || (::setns(owner.get(), CLONE_NEWUSER) != 0 && errno != EINVAL)) return Cover::impossible;
  Fd mount;
  if (step.kind != MountStep::Kind::read_only) {
    // Made where the command cannot see it.
    if (::unshare(CLONE_NEWNS) != 0) return Cover::impossible;
    mount = native::NewRoot(step.source.size() + (1 << 20), 64).detached_mount(step);
  }
  if (::setns(mount_namespace.get(), CLONE_NEWNS) != 0) return Cover::impossible;
  const Fd target = open_without_links(AT_FDCWD, step.target);
  struct statx status {};
  if (!target) return errno == ENOENT ? Cover::was_there : Cover::impossible;
  if (::statx(target.get(), "", AT_EMPTY_PATH, 0, &status) == 0 &&
      (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0)
    return Cover::was_there;
  if (step.kind == MountStep::Kind::read_only) {
    mount = sys::open_tree(target.get(), "",
                           OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | sys::at_recursive | AT_EMPTY_PATH);
    if (!sys::mount_setattr(mount.get(), "", AT_EMPTY_PATH | sys::at_recursive,
                            {.attr_set = MOUNT_ATTR_RDONLY}))
      return Cover::impossible;
  }
  return sys::move_mount(mount.get(), "", target.get(), "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH)
             ? Cover::made
             : Cover::impossible;
}

}  // namespace

Cover cover_path(const Fd& mount_namespace, const MountStep& step, const std::optional<Identity>& run_as) {
  if (!mount_namespace) return Cover::impossible;
  const pid_t child = try_spawn({.kept = {mount_namespace.get()}, .clone_flags = 0}, [&] {
    try {
      ::_exit(static_cast<int>(join_and_mount(mount_namespace, step, run_as)));
    } catch (const Error&) {
      ::_exit(static_cast<int>(Cover::impossible));
    }
  });
  const int status = child > 0 ? await_child(child) : -1;
  return WIFEXITED(status) && WEXITSTATUS(status) < static_cast<int>(Cover::impossible)
             ? static_cast<Cover>(WEXITSTATUS(status))
             : Cover::impossible;
}

}  // namespace sbx
