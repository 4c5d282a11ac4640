#include "core/broker/held_sockets.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/time.h>
#include <csignal>
#include <cstring>
#include <set>

#include "core/sys/process_tree.hpp"
#include "core/sys/procfs.hpp"

namespace sbx::broker {

namespace {

// While it lives, a system call that blocks soon fails with EINTR.
class Interruption {
 public:
  Interruption() {
    struct sigaction action {};
    action.sa_handler = [](int) {};
    ::sigaction(SIGALRM, &action, &before_);
    ::sigemptyset(&alarm_);
    ::sigaddset(&alarm_, SIGALRM);
    ::sigprocmask(SIG_UNBLOCK, &alarm_, nullptr);
    const itimerval often{period, period};
    ::setitimer(ITIMER_REAL, &often, &callers_timer_);
  }
  Interruption(const Interruption&) = delete;
  ~Interruption() {
    ::setitimer(ITIMER_REAL, &callers_timer_, nullptr);
    ::sigprocmask(SIG_BLOCK, &alarm_, nullptr);
    ::sigaction(SIGALRM, &before_, nullptr);
  }

 private:
  static constexpr timeval period{0, 50'000};
  itimerval callers_timer_{};
  struct sigaction before_ {};
  sigset_t alarm_{};
};

}  // namespace

int HeldSocket::option(int level, int name) const {
  int value = 0;
  socklen_t size = sizeof value;
  ::getsockopt(file.get(), level, name, &value, &size);
  return value;
}

bool HeldSocket::set_option(int level, int name, int value) const {
  return ::setsockopt(file.get(), level, name, &value, sizeof value) == 0;
}

net::Endpoint HeldSocket::local() const {
  sockaddr_storage raw{};
  socklen_t size = sizeof raw;
  ::getsockname(file.get(), reinterpret_cast<sockaddr*>(&raw), &size);
  return net::Endpoint::from(raw);
}

std::pair<sockaddr_storage, socklen_t> HeldSocket::address_of(const net::Endpoint& endpoint) const {
  if (family == AF_INET) return {endpoint.raw(), sizeof(sockaddr_in)};
  sockaddr_in6 six{.sin6_family = AF_INET6, .sin6_port = htons(static_cast<std::uint16_t>(endpoint.port))};
  std::memcpy(&six.sin6_addr, endpoint.address.bytes.data(), sizeof six.sin6_addr);
  sockaddr_storage raw{};
  std::memcpy(&raw, &six, sizeof six);
  return {raw, sizeof six};
}

int HeldSocket::bind(const net::Endpoint& endpoint) const {
  const auto [raw, size] = address_of(endpoint);
  return ::bind(file.get(), reinterpret_cast<const sockaddr*>(&raw), size) == 0 ? 0 : errno;
}

bool HeldSocket::blocks() const { return (::fcntl(file.get(), F_GETFL) & O_NONBLOCK) == 0; }

// The command shares the flag, and its other threads could clear it. So a timer cuts the call short too.
int HeldSocket::without_blocking(const std::function<int()>& call) const {
  const int flags = ::fcntl(file.get(), F_GETFL);
  const Interruption soon;
  if ((flags & O_NONBLOCK) == 0) ::fcntl(file.get(), F_SETFL, flags | O_NONBLOCK);
  const int error = call() >= 0 ? 0 : errno;
  if ((flags & O_NONBLOCK) == 0) ::fcntl(file.get(), F_SETFL, flags);
  return error;
}

int HeldSocket::connect(const void* address, socklen_t size) const {
  return without_blocking([&] { return ::connect(file.get(), static_cast<const sockaddr*>(address), size); });
}

int HeldSocket::connect(const net::Endpoint& endpoint) const {
  const auto [raw, size] = address_of(endpoint);
  return connect(&raw, size);
}

bool is_wildcard(const net::Address& address) {
  return address == net::Address() || address == net::Address::from_v4(0);
}

bool covers(const net::Endpoint& bound, bool is_dual_stack, const net::Endpoint& destination) {
  if (bound.port != destination.port) return false;
  if (!is_wildcard(bound.address)) return bound.address == destination.address;
  return bound.address.is_v4() == destination.address.is_v4() || (is_dual_stack && !bound.address.is_v4());
}

int HeldSockets::hand_in(Notification& call, HeldSocket socket, int number) {
  struct stat status {};
  if (::fstat(socket.file.get(), &status) != 0) return call.fail(errno), -1;
  const bool closes_at_exec = (call.int_argument(1) & SOCK_CLOEXEC) != 0;
  if (number >= 0) number = call.try_return_descriptor(socket.file, closes_at_exec, number);
  if (number < 0) number = call.try_return_descriptor(socket.file, closes_at_exec);
  if (number < 0) return call.fail(errno), -1;
  socket.inode = status.st_ino;
  socket.first_holder = cat("/proc/", call.pid(), "/fd/", number);
  if (sockets_.empty()) next_look_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  sockets_[status.st_ino] = std::make_shared<HeldSocket>(std::move(socket));
  if (sockets_.size() >= look_at_count_ + 64) release_closed();
  return number;
}

HeldSockets::Handle HeldSockets::find(const Notification& call) const {
  const std::optional<struct stat> status =
      status_of(cat("/proc/", call.pid(), "/fd/", call.int_argument(0)));
  if (!status) return errno = errno == ENOENT ? EBADF : errno, nullptr;
  errno = S_ISSOCK(status->st_mode) ? 0 : ENOTSOCK;
  const auto found = errno == 0 ? sockets_.find(status->st_ino) : sockets_.end();
  return found == sockets_.end() ? nullptr : found->second;
}

void HeldSockets::release_closed() {
  std::set<std::string> elsewhere;
  bool has_searched = false;
  std::erase_if(sockets_, [&](const auto& one) {
    const std::string name = cat("socket:[", one.first, ']');
    if (read_link(one.second->first_holder) == name) return false;
    // Each program that asks for a user's name leaves such a one, and the search is slow.
    if (one.second->has_failed_to_connect) return true;
    for (const pid_t pid :
         std::exchange(has_searched, true) ? std::vector<pid_t>() : ProcessTree(false).members()) {
      const std::string directory = cat("/proc/", pid, "/fd");
      for (const DirectoryEntry& entry : list_directory(directory))
        elsewhere.insert(read_link(join_path(directory, entry.name)).value_or(""));
    }
    return !elsewhere.contains(name);
  });
  look_at_count_ = 2 * sockets_.size();
  next_look_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
}

std::optional<Duration> HeldSockets::time_to_look() const {
  if (sockets_.empty()) return std::nullopt;
  return std::chrono::ceil<Duration>(next_look_ - std::chrono::steady_clock::now());
}

}  // namespace sbx::broker
