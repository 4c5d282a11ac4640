#include "core/trace/file_access.hpp"

#include <fcntl.h>
#include <sys/un.h>

#include <climits>
#include <cstring>

#include "core/base/path.hpp"
#include "core/network/address.hpp"
#include "core/sys/files.hpp"
#include "core/trace/tracee.hpp"

namespace sbx {
namespace {

void read_socket_address(FileAccess& access, std::uint64_t address, std::uint64_t size) {
  sockaddr_storage raw{};
  const std::string bytes = tracee::bytes_at(access.pid, address, std::min(size, sizeof(sockaddr_un)));
  std::memcpy(&raw, bytes.data(), bytes.size());
  if (raw.ss_family == AF_INET || raw.ss_family == AF_INET6) access.port = net::Endpoint::from(raw).port;
  if (raw.ss_family == AF_UNIX) access.path = reinterpret_cast<const sockaddr_un&>(raw).sun_path;
}

void read_open_flags(FileAccess& access, std::uint64_t flags) {
  if (access.use == FileUse::open_how) {
    const std::string how = tracee::bytes_at(access.pid, std::exchange(flags, 0), sizeof flags);
    std::memcpy(&flags, how.data(), how.size());
  }
  access.may_create = (flags & O_CREAT) != 0;
  if ((flags & O_PATH) != 0) {
    access.use = FileUse::look;
  } else if ((flags & O_CREAT) != 0 && (flags & O_EXCL) != 0) {
    access.use = FileUse::create;
  } else {
    access.use = (flags & O_ACCMODE) == O_RDONLY && !access.may_create ? FileUse::read : FileUse::change;
  }
}

}  // namespace

std::vector<FileAccess> accesses_of(const seccomp_notif& request) {
  std::vector<FileAccess> accesses;
  const auto& arguments = request.data.args;
  for (const FileCall& call : file_calls) {
    if (call.number != request.data.nr || !tracee::is_native(request)) continue;
    FileAccess access{static_cast<pid_t>(request.pid), call.use};
    if (call.use == FileUse::connect) {
      read_socket_address(access, arguments[call.path], static_cast<std::uint32_t>(arguments[call.path + 1]));
    } else {
      access.path = tracee::string_at(access.pid, arguments[call.path], PATH_MAX).value_or("");
    }
    if (call.use == FileUse::open || call.use == FileUse::open_how)
      read_open_flags(access, arguments[call.flags]);
    if (!access.path.empty() && !access.path.starts_with('/')) {
      const int start = call.directory < 0 ? AT_FDCWD : static_cast<int>(arguments[call.directory]);
      const std::string directory = start == AT_FDCWD
                                        ? tracee::directory_of(access.pid)
                                        : read_link(cat("/proc/", access.pid, "/fd/", start)).value_or("");
      access.path = directory.starts_with('/') ? join_path(directory, access.path) : "";
    }
    if (!access.path.empty() || access.port != 0) accesses.push_back(std::move(access));
  }
  // No other call names two files.
  for (FileAccess& access : accesses) access.is_of_rename = accesses.size() == 2;
  return accesses;
}

}  // namespace sbx
