#pragma once

#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>
// After glibc's header, whose names it defines again as macros.
#include <linux/mount.h>

#include <cstdint>

#include "core/sys/fd.hpp"

// The mount API of Linux 5.12, which glibc wraps only since 2.36. A failure leaves its reason in errno.
namespace sbx::sys {

inline constexpr unsigned at_recursive = 0x8000;

inline Fd open_tree(int directory, const char* name, unsigned flags) {
  return Fd(static_cast<int>(::syscall(__NR_open_tree, directory, name, flags)));
}

inline bool move_mount(int from, const char* from_name, int to, const char* to_name, unsigned flags) {
  return ::syscall(__NR_move_mount, from, from_name, to, to_name, flags) == 0;
}

inline bool mount_setattr(int mount, const char* name, unsigned flags, const mount_attr& change) {
  return ::syscall(__NR_mount_setattr, mount, name, flags, &change, sizeof change) == 0;
}

inline Fd fsopen(const char* type) {
  return Fd(static_cast<int>(::syscall(__NR_fsopen, type, FSOPEN_CLOEXEC)));
}

inline bool fsconfig(const Fd& context, unsigned command, const char* key = nullptr,
                     const char* value = nullptr) {
  return ::syscall(__NR_fsconfig, context.get(), command, key, value, 0) == 0;
}

inline Fd fsmount(const Fd& context, std::uint64_t attributes) {
  return Fd(static_cast<int>(::syscall(__NR_fsmount, context.get(), FSMOUNT_CLOEXEC, attributes)));
}

}  // namespace sbx::sys
