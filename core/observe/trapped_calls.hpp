#pragma once

#include <sys/syscall.h>

// The system calls that name files, which --explain looks at. The filter and the tracer both work from this.
namespace sbx {

enum class FileUse {
  look,  // only asks about it
  read,
  open,      // as its flags say
  open_how,  // as its struct open_how says
  change,    // the file itself
  create,    // an entry in its directory
  make_directory,
  remove,
  connect,  // its argument is a socket's address
};

struct FileCall {
  long number;
  FileUse use;
  int path;            // the argument's index
  int directory = -1;  // of the argument that a relative path starts at
  int flags = -1;      // of the flags of open, or of those in which AT_EMPTY_PATH means that no file is named
};

// One that names two files has two rows.
inline constexpr FileCall file_calls[] = {
    {SYS_openat, FileUse::open, 1, 0, 2},
    {__NR_openat2, FileUse::open_how, 1, 0, 2},
#ifdef SYS_newfstatat
    {SYS_newfstatat, FileUse::look, 1, 0, 3},
#endif
    {SYS_statx, FileUse::look, 1, 0, 2},
    {SYS_faccessat, FileUse::look, 1, 0},
    {__NR_faccessat2, FileUse::look, 1, 0},
    {SYS_chdir, FileUse::read, 0},
    {SYS_truncate, FileUse::change, 0},
    {SYS_fchmodat, FileUse::change, 1, 0},
    {SYS_mkdirat, FileUse::make_directory, 1, 0},
    {SYS_mknodat, FileUse::create, 1, 0},
    {SYS_unlinkat, FileUse::remove, 1, 0},
    {SYS_symlinkat, FileUse::create, 2, 1},
    {SYS_linkat, FileUse::create, 3, 2},
    {SYS_renameat2, FileUse::remove, 1, 0},
    {SYS_renameat2, FileUse::create, 3, 2},
    {SYS_connect, FileUse::connect, 1},
#ifdef SYS_renameat
    {SYS_renameat, FileUse::remove, 1, 0},
    {SYS_renameat, FileUse::create, 3, 2},
#endif
#ifdef SYS_open
    {SYS_open, FileUse::open, 0, -1, 1},
    {SYS_creat, FileUse::create, 0},
    {SYS_stat, FileUse::look, 0},
    {SYS_lstat, FileUse::look, 0},
    {SYS_access, FileUse::look, 0},
    {SYS_chmod, FileUse::change, 0},
    {SYS_mkdir, FileUse::make_directory, 0},
    {SYS_rmdir, FileUse::remove, 0},
    {SYS_unlink, FileUse::remove, 0},
    {SYS_symlink, FileUse::create, 1},
    {SYS_link, FileUse::create, 1},
    {SYS_rename, FileUse::remove, 0},
    {SYS_rename, FileUse::create, 1},
#endif
};

}  // namespace sbx
