#pragma once

#include <linux/audit.h>
#include <sys/syscall.h>

#include "core/model/events.hpp"

// Every call that a filter may hold for the supervisor. The filter compiler and the listener both work from
// this.
namespace sbx {

#if defined(__x86_64__)
inline constexpr std::uint32_t native_architecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
inline constexpr std::uint32_t native_architecture = AUDIT_ARCH_AARCH64;
#elif defined(__riscv) && __riscv_xlen == 64
inline constexpr std::uint32_t native_architecture = AUDIT_ARCH_RISCV64;
#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)
inline constexpr std::uint32_t native_architecture = AUDIT_ARCH_PPC64LE;
#else
#error "name this architecture here, and check the order of clone's arguments on it"
#endif

// Since Linux 6.6, and the same on every architecture.
inline constexpr int fchmodat2_number = 452;

enum class Handler { exec, pty_peer, file };

// The indexes of two arguments.
struct PathArgument {
  int path = -1;
  int directory = -1;  // where a relative path starts; without a path, the file itself
};

struct TrappedCall {
  Handler handler;
  int number;
  PathArgument subject;
  FileUse use = FileUse::read;
  // The index of open's or rename's, or of those in which AT_EMPTY_PATH means that no file is named.
  int flags = -1;
  PathArgument destination;  // of a rename or a link
  std::uint32_t architecture = native_architecture;
};

inline constexpr TrappedCall trapped_calls[] = {
    {Handler::exec, SYS_execve, {0}},
    {Handler::exec, SYS_execveat, {1, 0}},
    {Handler::pty_peer, SYS_ioctl},

    // The same three, as a 32-bit program calls them.
    {.handler = Handler::exec, .number = 11, .subject = {0}, .architecture = AUDIT_ARCH_I386},
    {.handler = Handler::exec, .number = 358, .subject = {1, 0}, .architecture = AUDIT_ARCH_I386},
    {.handler = Handler::pty_peer, .number = 54, .architecture = AUDIT_ARCH_I386},
    {.handler = Handler::exec, .number = 11, .subject = {0}, .architecture = AUDIT_ARCH_ARM},
    {.handler = Handler::exec, .number = 387, .subject = {1, 0}, .architecture = AUDIT_ARCH_ARM},
    {.handler = Handler::pty_peer, .number = 54, .architecture = AUDIT_ARCH_ARM},

    {Handler::file, SYS_openat, {1, 0}, FileUse::open, 2},
    {Handler::file, __NR_openat2, {1, 0}, FileUse::open_how, 2},
    {Handler::file, SYS_newfstatat, {1, 0}, FileUse::look, 3},
    {Handler::file, SYS_statx, {1, 0}, FileUse::look, 2},
    {Handler::file, SYS_faccessat, {1, 0}, FileUse::look},
    {Handler::file, __NR_faccessat2, {1, 0}, FileUse::look},
    {Handler::file, SYS_chdir, {0}, FileUse::read},
    {Handler::file, SYS_truncate, {0}, FileUse::change},
    {Handler::file, SYS_fchmodat, {1, 0}, FileUse::change_mode},
    {Handler::file, fchmodat2_number, {1, 0}, FileUse::change_mode},
    {Handler::file, SYS_fchmod, {-1, 0}, FileUse::change_mode},
    {Handler::file, SYS_mkdirat, {1, 0}, FileUse::make_directory},
    {Handler::file, SYS_mknodat, {1, 0}, FileUse::create},
    {Handler::file, SYS_unlinkat, {1, 0}, FileUse::remove},
    {Handler::file, SYS_symlinkat, {2, 1}, FileUse::create},
    {Handler::file, SYS_linkat, {1, 0}, FileUse::link, -1, {3, 2}},
    {Handler::file, SYS_renameat2, {1, 0}, FileUse::remove, 4, {3, 2}},
    {Handler::file, SYS_connect, {1}, FileUse::connect},
#ifdef SYS_renameat
    {Handler::file, SYS_renameat, {1, 0}, FileUse::remove, -1, {3, 2}},
#endif
#ifdef SYS_open
    {Handler::file, SYS_open, {0}, FileUse::open, 1},
    {Handler::file, SYS_creat, {0}, FileUse::overwrite},
    {Handler::file, SYS_stat, {0}, FileUse::look},
    {Handler::file, SYS_lstat, {0}, FileUse::look},
    {Handler::file, SYS_access, {0}, FileUse::look},
    {Handler::file, SYS_chmod, {0}, FileUse::change_mode},
    {Handler::file, SYS_mkdir, {0}, FileUse::make_directory},
    {Handler::file, SYS_rmdir, {0}, FileUse::remove},
    {Handler::file, SYS_unlink, {0}, FileUse::remove},
    {Handler::file, SYS_symlink, {1}, FileUse::create},
    {Handler::file, SYS_link, {0}, FileUse::link, -1, {1}},
    {Handler::file, SYS_rename, {0}, FileUse::remove, -1, {1}},
#endif
};

}  // namespace sbx
