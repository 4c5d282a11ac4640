#include "core/broker/unix_sockets.hpp"

#include <sys/un.h>

#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/broker/replay.hpp"
#include "core/sys/beneath.hpp"

namespace sbx::broker {
namespace {

constexpr std::size_t name_offset = offsetof(sockaddr_un, sun_path),
                      longest_name = sizeof(sockaddr_un::sun_path);

std::string unix_address(std::string_view name) {
  const sa_family_t family = AF_UNIX;
  return cat(std::string_view(reinterpret_cast<const char*>(&family), name_offset), name);
}

// One that starts with a zero byte is abstract. Nothing for another family's address.
std::optional<std::string> name_in(const std::string& address) {
  if (!address.starts_with(unix_address("")) || address.size() > sizeof(sockaddr_un)) return std::nullopt;
  const std::string name = address.substr(name_offset);
  return name.starts_with('\0') ? name : name.substr(0, name.find('\0'));
}

int connect_to(const HeldSocket& socket, std::string_view name) {
  const std::string address = unix_address(name);
  return socket.connect(address.data(), static_cast<socklen_t>(address.size()));
}

int bind_to(const HeldSocket& socket, std::string_view name) {
  const std::string address = unix_address(name);
  return ::bind(socket.file.get(), reinterpret_cast<const sockaddr*>(address.data()),
                static_cast<socklen_t>(address.size()));
}

HeldSocket new_socket_of(int type) { return {Fd(::socket(AF_UNIX, type | SOCK_CLOEXEC, 0))}; }

}  // namespace

UnixSockets::UnixSockets(RunState& run, FileBroker& files, Strings granted)
    : run_(run),
      files_(files),
      granted_(std::move(granted)),
      prefix_(cat('\0', "sbx-", random_hex(6), '/')) {}

// What getsockname(2) has told is taken as it is.
std::string UnixSockets::own_abstract_name(std::string_view name) const {
  if (name.starts_with(prefix_)) return std::string(name);
  return prefix_ +
         (prefix_.size() + name.size() <= longest_name ? std::string(name.substr(1)) : sha256_hex(name));
}

void UnixSockets::bind(Notification& call, HeldSocket& socket, const std::string& address) {
  const std::optional<std::string> name = name_in(address);
  if (!name) return call.fail(EINVAL);
  if (name->empty() || name->starts_with('\0'))
    return call.give(bind_to(socket, own_abstract_name(name->empty() ? cat('\0', random_hex(3)) : *name)));
  const Location place = files_.locate(call.pid(), *name, false);
  socket.socket_file = place.path;
  socket.bound_at = last_tick();
  // Landlock has the say, and the socket keeps the name that the command knows.
  if (!place.is_moved) return call.proceed();
  if (place.error != 0) return call.fail(place.error);
  const std::string directory(parent_path(place.path));
  if (files_.view.lead_kernel_to(call.pid(),
                                 files_.locate(call.pid(), std::string(parent_path(place.asked)), true)))
    return call.proceed();
  if (const int error = files_.rights.objection_to_entry(place.path)) return call.fail(error);
  // The way to the top of a private directory cannot change, and makes a name that can be connected to.
  const bool is_at_top = run_.plan.private_directories.contains(parent_path(place.shown)) &&
                         !run_.plan.files.is_writable(parent_path(directory));
  const Fd parent = open_without_links(AT_FDCWD, directory);
  const BorrowedUmask umask(call.pid());
  call.give(bind_to(socket, is_at_top && place.path.size() < longest_name
                                ? place.path
                                : join_path(path_through(parent), base_name(place.path))));
}

int UnixSockets::listen(HeldSocket& socket, int backlog) {
  sockaddr_un own{};
  socklen_t size = sizeof own;
  ::getsockname(socket.file.get(), reinterpret_cast<sockaddr*>(&own), &size);
  // Only a call that has slipped past gives it a name among the host's.
  if (own.sun_path[0] == '\0' && !std::string_view(own.sun_path, longest_name).starts_with(prefix_))
    return EINVAL;
  if (::listen(socket.file.get(), backlog) != 0) return errno;
  if (own.sun_path[0] != '\0') adopt_file_of(socket);
  return 0;
}

// The command may have put another socket's file there, and only a connection tells whose it is.
void UnixSockets::adopt_file_of(const HeldSocket& socket) {
  constexpr FileTime coarsest_stamp = 1'000'000'000;
  Fd file = open_without_links(AT_FDCWD, socket.socket_file);
  struct statx made {};
  struct stat status {};
  if (::statx(file.get(), "", AT_EMPTY_PATH, STATX_BTIME, &made) != 0 || ::fstat(file.get(), &status) != 0 ||
      ((made.stx_mask & STATX_BTIME) != 0 ? file_time(made.stx_btime) : file_time(status.st_ctim)) <
          socket.bound_at - coarsest_stamp ||
      !S_ISSOCK(status.st_mode) || files_.rights.objection_to_entry(socket.socket_file) != 0)
    return;
  const HeldSocket probe = new_socket_of(socket.type);
  ucred server{};
  socklen_t size = sizeof server;
  if (connect_to(probe, path_through(file)) != 0 ||
      ::getsockopt(probe.file.get(), SOL_SOCKET, SO_PEERCRED, &server, &size) != 0 ||
      server.pid != ::getpid())
    return;
  socket.without_blocking(
      [&socket] { return Fd(::accept4(socket.file.get(), nullptr, nullptr, SOCK_CLOEXEC)).get(); });
  std::erase_if(own_, [](const auto& one) {
    struct stat now {};
    return ::fstat(one.second.get(), &now) != 0 || now.st_nlink == 0;
  });
  own_[id_of(status)] = std::move(file);
}

std::variant<UnixSockets::Target, int> UnixSockets::route(pid_t thread, const std::string& address) {
  const std::optional<std::string> name = name_in(address);
  if (!name || name->empty()) return EINVAL;
  if (name->starts_with('\0')) return Target{unix_address(own_abstract_name(*name))};
  const Location place = files_.locate(thread, *name, true);
  if (place.error != 0) return place.error;
  const auto file = std::make_shared<const Fd>(open_without_links(AT_FDCWD, place.path));
  struct stat status {};
  if (!*file || ::fstat(file->get(), &status) != 0) return errno;
  if (!S_ISSOCK(status.st_mode)) return ECONNREFUSED;
  if (own_.contains(id_of(status)) || contains(granted_, place.path))
    return Target{unix_address(path_through(*file)), file};
  // Tools clear a dead socket away. A live server does not notice this: it takes no datagrams, or gets none.
  if (connect_to(new_socket_of(SOCK_DGRAM), path_through(*file)) == ECONNREFUSED) return ECONNREFUSED;
  const std::string shown = shell_quote(place.shown);
  run_.say_after_failure({"host-socket", cat(shown, " is a socket of the host; add --socket ", shown)});
  return EACCES;
}

}  // namespace sbx::broker
