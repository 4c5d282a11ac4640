#include "core/observe/tracee.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>

#include "core/base/path.hpp"
#include "core/net/address.hpp"
#include "core/sys/fd.hpp"
#include "core/sys/files.hpp"

namespace sbx::tracee {
namespace {

// Beyond these, the kernel refuses the call.
const std::size_t longest_argument = 32 * static_cast<std::size_t>(::getpagesize());
constexpr std::size_t most_argument_bytes = 6 << 20;

int start_of(const Notification& call, PathArgument where) {
  return where.directory < 0 ? AT_FDCWD : static_cast<int>(call.argument(where.directory));
}

void read_socket_address(FileAccess& access, std::uint64_t address, std::uint64_t size) {
  sockaddr_storage raw{};
  const std::string bytes = ProcessMemory(access.pid).bytes_at(address, std::min(size, sizeof(sockaddr_un)));
  std::memcpy(&raw, bytes.data(), bytes.size());
  if (raw.ss_family == AF_INET || raw.ss_family == AF_INET6) access.port = net::Endpoint::from(raw).port;
  if (raw.ss_family == AF_UNIX) access.path = reinterpret_cast<const sockaddr_un&>(raw).sun_path;
}

void read_open_flags(FileAccess& access, std::uint64_t flags) {
  if (access.use == FileUse::open_how) {
    const std::string how = ProcessMemory(access.pid).bytes_at(std::exchange(flags, 0), sizeof flags);
    std::memcpy(&flags, how.data(), how.size());
  }
  access.may_create = (flags & O_CREAT) != 0;
  if ((flags & O_PATH) != 0) {
    access.use = FileUse::look;
  } else if ((flags & O_CREAT) != 0 && (flags & O_EXCL) != 0) {
    access.use = FileUse::create;
  } else {
    access.use =
        (flags & (O_ACCMODE | O_TRUNC)) == O_RDONLY && !access.may_create ? FileUse::read : FileUse::change;
  }
}

FileAccess access_of(const Notification& call, FileUse use, PathArgument where) {
  FileAccess access{call.pid(), use};
  if (use == FileUse::connect) {
    read_socket_address(access, call.argument(where.path),
                        static_cast<std::uint32_t>(call.argument(where.path + 1)));
  } else if (where.path < 0) {
    access.path = cat("/proc/self/fd/", start_of(call, where));
  } else {
    access.path = ProcessMemory(access.pid).string_at(call.argument(where.path), PATH_MAX).value_or("");
  }
  if (use == FileUse::open || use == FileUse::open_how)
    read_open_flags(access, call.argument(call.call().flags));
  if (use == FileUse::overwrite) read_open_flags(access, O_WRONLY | O_CREAT);
  if (use == FileUse::change_mode) access.use = FileUse::change;
  if (use == FileUse::link) access.use = FileUse::look;
  if (access.path.empty() || access.path.starts_with('/')) return access;
  const int start = start_of(call, where);
  const std::string directory = start == AT_FDCWD
                                    ? directory_of(access.pid)
                                    : read_link(cat("/proc/", access.pid, "/fd/", start)).value_or("");
  access.path = directory.starts_with('/') ? join_path(directory, access.path) : "";
  access.is_unreadable = directory.empty() && errno != ENOENT;
  return access;
}

// Where a write will land, by a path without links. DEVICE, if there is one, gets that of its directory.
std::string place_of(const FileAccess& access, const Fd& root, std::optional<dev_t>* device = nullptr) {
  constexpr int most_links = 16;
  std::string path = access.path;
  for (int links = 0; links < most_links && !path.empty(); ++links) {
    path = through_own_links(access.pid, path);
    // Such as "pipe:[123]".
    if (!path.starts_with('/')) return {};
    while (path.size() > 1 && path.ends_with('/')) path.pop_back();
    const std::string way(parent_path(path));
    const auto open_way = [&](std::uint64_t resolve) {
      open_how how{.flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_IN_ROOT | resolve};
      return Fd(static_cast<int>(::syscall(__NR_openat2, root.get(), way.c_str(), &how, sizeof how)));
    };
    Fd parent = open_way(RESOLVE_NO_SYMLINKS);
    const bool has_links = !parent && errno == ELOOP;
    if (has_links) parent = open_way(0);
    if (!parent) break;
    if (struct stat status{}; device != nullptr && ::fstat(parent.get(), &status) == 0)
      *device = status.st_dev;
    const std::string name(base_name(path));
    std::array<char, PATH_MAX> target;
    const ssize_t length = access.use == FileUse::change
                               ? ::readlinkat(parent.get(), name.c_str(), target.data(), target.size())
                               : -1;
    const std::string directory =
        has_links ? read_link(cat("/proc/self/fd/", parent.get())).value_or("/") : absolute_path(way, "/");
    if (length <= 0) return absolute_path(name, directory);
    path = cat(target[0] == '/' ? "" : directory + '/', std::string_view(target.data(), length));
  }
  return path.empty() ? path : absolute_path(path, "/");
}

std::optional<FileWrite::Kind> kind_of_write(const Notification& call, FileUse use) {
  using enum FileWrite::Kind;
  const TrappedCall& trapped = call.call();
  if (trapped.use == FileUse::change_mode) return mode;
  if (trapped.use == FileUse::link) return link;
  if (trapped.destination.path >= 0) {
    const std::uint64_t flags = trapped.flags < 0 ? 0 : call.argument(trapped.flags);
    return (flags & RENAME_EXCHANGE) != 0 ? exchange : (flags & RENAME_NOREPLACE) != 0 ? move_new : move;
  }
  if (use == FileUse::change) return content;
  if (use == FileUse::remove) return remove;
  return use == FileUse::create || use == FileUse::make_directory ? std::optional(create) : std::nullopt;
}

}  // namespace

std::optional<std::string> path_of(const Notification& exec, ProcessMemory& memory) {
  const PathArgument where = exec.call().subject;
  std::optional<std::string> path = memory.string_at(exec.argument(where.path), PATH_MAX);
  const int start = start_of(exec, where);
  if (!path || start == AT_FDCWD || path->starts_with('/')) return path;
  return join_path(cat("/proc/self/fd/", start), *path);
}

std::string directory_of(pid_t pid) { return read_link(cat("/proc/", pid, "/cwd")).value_or(""); }

Target look_for(pid_t pid, std::string& path, const std::string& directory) {
  const Fd root(::open(cat("/proc/", pid, "/root").c_str(), O_PATH | O_CLOEXEC));
  const std::string whole = path.starts_with('/') ? path : join_path(directory, path);
  const auto open_in_root = [&](std::uint64_t flags) {
    open_how how{.flags = O_PATH | O_CLOEXEC | flags, .mode = 0, .resolve = RESOLVE_IN_ROOT};
    return Fd(static_cast<int>(::syscall(__NR_openat2, root.get(), whole.c_str(), &how, sizeof how)));
  };
  const Fd file = open_in_root(O_NOFOLLOW);
  struct stat status {};
  if (file && ::fstat(file.get(), &status) == 0) {
    // Links into /proc mean something else to us than to the process, so one that we cannot follow counts as
    // there.
    if (const Fd target = S_ISLNK(status.st_mode) ? open_in_root(0) : Fd()) {
      path = read_link(cat("/proc/self/fd/", target.get())).value_or(path);
    }
    return S_ISDIR(status.st_mode) || (status.st_mode & 0111) == 0 ? Target::not_executable : Target::present;
  }
  if (errno != ENOENT || is_within(whole, "/proc") || is_within(whole, "/dev")) return Target::present;
  // The directory may have been moved or removed.
  const bool is_near = !path.starts_with('/') && exists(cat("/proc/", pid, "/cwd/", path));
  return is_near ? Target::present : Target::missing;
}

std::optional<Strings> argv_of(const Notification& exec, ProcessMemory& memory) {
  const std::size_t step = exec.pointer_size();
  Strings argv;
  std::size_t total = 0;
  for (std::uint64_t at = exec.argument(exec.call().subject.path + 1); total < most_argument_bytes;
       at += step) {
    const std::uint64_t address = memory.pointer_at(at, step);
    if (address == 0) return argv;
    std::optional<std::string> word = memory.string_at(address, longest_argument);
    if (!word) break;
    total += word->size() + step;
    argv.push_back(std::move(*word));
  }
  return std::nullopt;
}

std::string through_own_links(pid_t pid, const std::string& path) {
  for (const auto& [theirs, ours] : {std::pair{"/proc/self/", "/"}, {"/dev/fd/", "/fd/"}}) {
    if (!path.starts_with(theirs)) continue;
    const std::string own = cat("/proc/", pid, ours, relative_to(path, theirs));
    // The link may be followed by more of the path.
    for (std::string_view link = own; link.size() > own.find('/', 6); link = parent_path(link)) {
      if (const auto target = read_link(std::string(link));
          target && !read_link(std::string(parent_path(link))))
        return *target + own.substr(link.size());
    }
  }
  return path;
}

std::vector<FileAccess> accesses_of(const Notification& call) {
  const TrappedCall& kind = call.call();
  std::vector<FileAccess> accesses{access_of(call, kind.use, kind.subject)};
  if (kind.destination.path >= 0) accesses.push_back(access_of(call, FileUse::create, kind.destination));
  for (FileAccess& access : accesses) access.is_of_rename = accesses.size() == 2 && kind.use != FileUse::link;
  return accesses;
}

std::optional<FileWrite> write_of(const Notification& call, const std::vector<FileAccess>& accesses) {
  const std::optional<FileWrite::Kind> kind = kind_of_write(call, accesses[0].use);
  if (!kind) return std::nullopt;
  const Fd root(::open(cat("/proc/", call.pid(), "/root").c_str(), O_PATH | O_CLOEXEC));
  if (!root || std::ranges::any_of(accesses, &FileAccess::is_unreadable))
    return call.is_waiting() ? std::optional(FileWrite()) : std::nullopt;
  FileWrite write{.kind = *kind, .thread = call.pid()};
  std::optional<dev_t> from, to;
  write.path = place_of(accesses.back(), root, accesses.size() > 1 ? &to : nullptr);
  if (accesses.size() > 1) write.source = place_of(accesses[0], root, &from);
  // It will fail, and mv(1) then copies.
  if (write.is_rename() && from != to) return std::nullopt;
  return write.path.empty() ? std::nullopt : std::optional(std::move(write));
}

}  // namespace sbx::tracee
