#include "core/sys/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <sys/sendfile.h>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <tuple>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/fd.hpp"

namespace sbx {
namespace {

std::vector<DirectoryEntry> entries_of(int directory) {
  std::vector<DirectoryEntry> entries;
  alignas(dirent64) std::array<char, 8192> buffer;
  for (ssize_t size = 0; (size = ::syscall(SYS_getdents64, directory, buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      unsigned char type = entry->d_type;
      struct stat status {};
      if (type == DT_UNKNOWN && ::fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        type = static_cast<unsigned char>(IFTODT(status.st_mode));
      }
      entries.push_back({std::string(name), type});
    }
  }
  return entries;
}

}  // namespace

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

std::optional<struct stat> link_status_of(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

bool exists(const std::string& path) { return link_status_of(path).has_value(); }

bool is_directory(const std::string& path) {
  const auto status = status_of(path);
  return status && S_ISDIR(status->st_mode);
}

std::optional<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = ::readlink(path.c_str(), target.data(), target.size());
  if (length < 0) return std::nullopt;
  return std::string(target.data(), static_cast<std::size_t>(length));
}

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  if (::realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

std::optional<std::string> read_all(int fd, std::size_t max_size) {
  std::string content;
  std::array<char, 8192> buffer;
  while (const ssize_t size = retry([&] { return ::read(fd, buffer.data(), buffer.size()); })) {
    if (size < 0) return std::nullopt;
    content.append(buffer.data(), static_cast<std::size_t>(size));
    if (content.size() > max_size) {
      errno = EFBIG;
      return std::nullopt;
    }
  }
  return content;
}

std::optional<std::string> read_file(const std::string& path, std::size_t max_size) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode)) {
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return std::nullopt;
  }
  return read_all(file.get(), max_size);
}

void replace_file(const std::string& path, std::string_view content, mode_t mode) {
  const std::string draft = cat(path, '.', random_hex(4));
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file && write_all(file.get(), content) && ::rename(draft.c_str(), path.c_str()) == 0) return;
  const int reason = errno;
  if (file) ::unlink(draft.c_str());
  throw system_error(cat("write ", path), reason, "check the directory's permissions and free space");
}

// A file whose times have been looked at gets a precise stamp, which all later stamps must then reach.
FileTime next_file_time() {
  const Fd file(::memfd_create("clock", MFD_CLOEXEC));
  struct stat status {};
  const bool is_stamped = ::fstat(file.get(), &status) == 0 && ::futimens(file.get(), nullptr) == 0 &&
                          ::fstat(file.get(), &status) == 0;
  return is_stamped ? file_time(status.st_ctim) : last_tick();
}

Fd memory_file(std::string_view content, Executable executable) {
  constexpr unsigned may_execute = 0x10;  // MFD_EXEC, which kernels before 6.3 neither know nor need
  Fd file(executable == Executable::yes ? ::memfd_create("sbx", MFD_CLOEXEC | may_execute) : -1);
  if (!file) file.reset(::memfd_create("sbx", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), content) || ::lseek(file.get(), 0, SEEK_SET) != 0)
    throw system_error("make a file in memory", errno,
                       "raise the limits on open files and file size (ulimit -n, -f)");
  return file;
}

bool copy_bytes(int from, int to, const std::function<void()>& meanwhile) {
  constexpr std::size_t at_once = 2 << 20;
  // This shares the blocks where the file system can, but does not cross to another.
  bool is_within_one = true;
  for (;;) {
    const ssize_t size = is_within_one ? ::copy_file_range(from, nullptr, to, nullptr, at_once, 0)
                                       : ::sendfile(to, from, nullptr, at_once);
    if (size == 0 || (size < 0 && !std::exchange(is_within_one, false))) return size == 0;
    if (meanwhile && size == at_once) meanwhile();
  }
}

std::vector<DirectoryEntry> list_directory(const std::string& path) {
  const Fd directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return directory ? entries_of(directory.get()) : std::vector<DirectoryEntry>();
}

void make_directories(const std::string& path) {
  if (is_directory(path)) return;
  const std::string parent(parent_path(path));
  if (parent != path && !exists(parent)) make_directories(parent);
  if (::mkdir(path.c_str(), 0700) == 0) return;
  const int reason = errno;
  if (!is_directory(path)) throw system_error(cat("make the directory ", path), reason);
}

bool remove_tree(const std::string& path) { return remove_tree_at(AT_FDCWD, path); }

bool remove_tree_at(int parent, const std::string& name) {
  if (::unlinkat(parent, name.c_str(), 0) == 0 || errno == ENOENT) return true;
  if (::unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0) return true;
  // If this fails, so will the removal, unless the mode was already fine.
  std::ignore = ::fchmodat(parent, name.c_str(), 0700, AT_SYMLINK_NOFOLLOW);
  const Fd directory(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!directory) return false;
  for (const DirectoryEntry& entry : entries_of(directory.get())) remove_tree_at(directory.get(), entry.name);
  return ::unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0;
}

}  // namespace sbx
