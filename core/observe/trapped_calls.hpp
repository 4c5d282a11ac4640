#pragma once

#include <linux/audit.h>
#include <sys/stat.h>
#include <sys/statfs.h>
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

// Only the broker takes the calls from `metadata` on.
enum class Handler { exec, file, pty_peer, metadata, socket, system_v, dumpable, landlock, foreign };

// The indexes of two arguments.
struct PathArgument {
  int path = -1;
  int directory = -1;  // where a relative path starts; without a path, the file itself
};

// An argument that points to SIZE bytes. Without a size, an input is a string, and an output's size is the
// next argument.
struct BufferArgument {
  int address = -1;
  std::size_t size = 0;
};

// What the broker must know to make a call again on another path.
struct Replay {
  enum class Way {
    same_call,
    enter,       // it acts on the caller or its descriptor, so only the caller can make it
    attributes,  // a private file has none
  };
  Way way = Way::same_call;
  bool follows = true;  // a link at the path's end
  int at_flags = -1;    // the argument in which AT_SYMLINK_NOFOLLOW or AT_SYMLINK_FOLLOW turns that round
  BufferArgument input, output;
};

struct TrappedCall {
  Handler handler;
  int number;
  PathArgument subject;
  FileUse use = FileUse::read;
  // The index of open's or rename's, or of those in which AT_EMPTY_PATH means that no file is named.
  int flags = -1;
  PathArgument destination;  // of a rename or a link
  Replay replay;
  std::uint32_t architecture = native_architecture;

  constexpr bool only_reads() const {
    return handler == Handler::metadata || use == FileUse::look || use == FileUse::read ||
           use == FileUse::connect;
  }
};

constexpr TrappedCall metadata_call(int number, PathArgument subject, Replay replay = {}) {
  return {.handler = Handler::metadata, .number = number, .subject = subject, .replay = replay};
}

inline constexpr Replay on_entry{.follows = false}, to_enter{Replay::Way::enter},
    of_new_link{.follows = false, .input = {0}}, of_attributes{Replay::Way::attributes},
    of_links_attributes{Replay::Way::attributes, false};
inline constexpr std::size_t stat_size = sizeof(struct stat), two_times = 2 * sizeof(timespec);

inline constexpr TrappedCall trapped_calls[] = {
    {Handler::file, SYS_openat, {1, 0}, FileUse::open, 2},
    {Handler::file, SYS_newfstatat, {1, 0}, FileUse::look, 3, {}, {.at_flags = 3, .output = {2, stat_size}}},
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

    {Handler::file, __NR_openat2, {1, 0}, FileUse::open_how, 2},
    {Handler::file,
     SYS_statx,
     {1, 0},
     FileUse::look,
     2,
     {},
     {.at_flags = 2, .output = {4, sizeof(struct statx)}}},
    {Handler::file, SYS_faccessat, {1, 0}, FileUse::look},
    {Handler::file, __NR_faccessat2, {1, 0}, FileUse::look, -1, {}, {.at_flags = 3}},
    {Handler::file, SYS_chdir, {0}, FileUse::read, -1, {}, to_enter},
    {Handler::file, SYS_truncate, {0}, FileUse::change},
    {Handler::file, SYS_fchmodat, {1, 0}, FileUse::change_mode},
    {Handler::file, fchmodat2_number, {1, 0}, FileUse::change_mode, -1, {}, {.at_flags = 3}},
    {Handler::file, SYS_fchmod, {-1, 0}, FileUse::change_mode},
    {Handler::file, SYS_mkdirat, {1, 0}, FileUse::make_directory, -1, {}, on_entry},
    {Handler::file, SYS_mknodat, {1, 0}, FileUse::create, -1, {}, on_entry},
    {Handler::file, SYS_unlinkat, {1, 0}, FileUse::remove, -1, {}, on_entry},
    {Handler::file, SYS_symlinkat, {2, 1}, FileUse::create, -1, {}, of_new_link},
    {Handler::file, SYS_linkat, {1, 0}, FileUse::link, -1, {3, 2}, {.follows = false, .at_flags = 4}},
    {Handler::file, SYS_renameat2, {1, 0}, FileUse::remove, 4, {3, 2}, on_entry},
    {Handler::file, SYS_connect, {1}, FileUse::connect},
#ifdef SYS_renameat
    {Handler::file, SYS_renameat, {1, 0}, FileUse::remove, -1, {3, 2}, on_entry},
#endif
#ifdef SYS_open
    {Handler::file, SYS_open, {0}, FileUse::open, 1},
    {Handler::file, SYS_creat, {0}, FileUse::overwrite},
    {Handler::file, SYS_stat, {0}, FileUse::look, -1, {}, {.output = {1, stat_size}}},
    {Handler::file, SYS_lstat, {0}, FileUse::look, -1, {}, {.follows = false, .output = {1, stat_size}}},
    {Handler::file, SYS_access, {0}, FileUse::look},
    {Handler::file, SYS_chmod, {0}, FileUse::change_mode},
    {Handler::file, SYS_mkdir, {0}, FileUse::make_directory, -1, {}, on_entry},
    {Handler::file, SYS_mknod, {0}, FileUse::create, -1, {}, on_entry},
    {Handler::file, SYS_rmdir, {0}, FileUse::remove, -1, {}, on_entry},
    {Handler::file, SYS_unlink, {0}, FileUse::remove, -1, {}, on_entry},
    {Handler::file, SYS_symlink, {1}, FileUse::create, -1, {}, of_new_link},
    {Handler::file, SYS_link, {0}, FileUse::link, -1, {1}, on_entry},
    {Handler::file, SYS_rename, {0}, FileUse::remove, -1, {1}, on_entry},
    {Handler::socket, SYS_dup2},
    metadata_call(SYS_readlink, {0}, {.follows = false, .output = {1}}),
    metadata_call(SYS_chown, {0}),
    metadata_call(SYS_lchown, {0}, on_entry),
    metadata_call(SYS_utime, {0}, {.input = {1, 2 * sizeof(time_t)}}),
    metadata_call(SYS_utimes, {0}, {.input = {1, two_times}}),
#endif
    metadata_call(SYS_readlinkat, {1, 0}, {.follows = false, .output = {2}}),
    metadata_call(SYS_fchownat, {1, 0}, {.at_flags = 4}),
    metadata_call(SYS_utimensat, {1, 0}, {.at_flags = 3, .input = {2, two_times}}),
    metadata_call(SYS_statfs, {0}, {.output = {1, sizeof(struct statfs)}}),
    metadata_call(SYS_inotify_add_watch, {1}, to_enter),
    metadata_call(SYS_getxattr, {0}, of_attributes),
    metadata_call(SYS_setxattr, {0}, of_attributes),
    metadata_call(SYS_listxattr, {0}, of_attributes),
    metadata_call(SYS_removexattr, {0}, of_attributes),
    metadata_call(SYS_lgetxattr, {0}, of_links_attributes),
    metadata_call(SYS_lsetxattr, {0}, of_links_attributes),
    metadata_call(SYS_llistxattr, {0}, of_links_attributes),
    metadata_call(SYS_lremovexattr, {0}, of_links_attributes),

    {Handler::socket, SYS_socket},
    {Handler::socket, SYS_bind},
    {Handler::socket, SYS_listen},
    {Handler::socket, SYS_setsockopt},
    {Handler::socket, SYS_sendto},
    {Handler::socket, SYS_sendmsg},
    {Handler::socket, SYS_sendmmsg},
    {Handler::socket, SYS_write},
    {Handler::socket, SYS_writev},
    {Handler::socket, SYS_recvfrom},
    {Handler::socket, SYS_recvmsg},
    {Handler::socket, SYS_dup},
    {Handler::socket, SYS_dup3},

    {Handler::dumpable, SYS_prctl},
    {Handler::landlock, __NR_landlock_create_ruleset},
    {Handler::landlock, __NR_landlock_restrict_self},

    {Handler::system_v, SYS_shmget},
    {Handler::system_v, SYS_shmat},
    {Handler::system_v, SYS_shmctl},
    {Handler::system_v, SYS_semget},
    {Handler::system_v, SYS_semop},
    {Handler::system_v, SYS_semtimedop},
    {Handler::system_v, SYS_semctl},
    {Handler::system_v, SYS_msgget},
    {Handler::system_v, SYS_msgsnd},
    {Handler::system_v, SYS_msgrcv},
    {Handler::system_v, SYS_msgctl},
};

// Any other call that a filter holds: one of a 32-bit program, which the broker does not serve.
inline constexpr TrappedCall foreign_call{Handler::foreign, -1};

// The broker numbers UDP sockets with these bits set, so that a filter can trap what is sent through them and
// leave other writes alone. That is the last 64 of each 1,024.
inline constexpr std::uint32_t datagram_descriptor_bits = 0x3C0;

}  // namespace sbx
