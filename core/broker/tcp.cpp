#include "core/broker/tcp.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>

#include "core/net/tcp_table.hpp"
#include "core/sys/procfs.hpp"

namespace sbx::broker {
namespace {

// A run's aliases, and the entrance, are IPv4.
void allow_ipv4(const HeldSocket& socket) {
  if (socket.family == AF_INET6) socket.set_option(IPPROTO_IPV6, IPV6_V6ONLY, 0);
}

bool is_dual_stack(const HeldSocket& socket) { return socket.option(IPPROTO_IPV6, IPV6_V6ONLY) == 0; }

bool is_local(const net::Address& address) { return address.is_loopback() || is_wildcard(address); }

}  // namespace

int Tcp::bind(HeldSocket& socket, const net::Endpoint& endpoint) {
  if (!is_local(endpoint.address)) return EADDRNOTAVAIL;
  // The gateway looks for a published server at the alias, where it cannot be one of the host's.
  const bool is_published =
      network_.gateway != nullptr && net::publishes(network_.run.spec.network, endpoint.port);
  int error = is_published ? EADDRINUSE : socket.bind(endpoint);
  if (error == EADDRINUSE) {
    network_.sockets.release_closed();
    if (!is_published) error = socket.bind(endpoint);
  }
  if (error == EADDRINUSE) {
    forget_closed();
    const Server wanted{endpoint, endpoint, socket.family, is_dual_stack(socket)};
    const auto is_in_the_way = [&wanted](const Server& other) {
      const Server& six = other.family == AF_INET6 ? other : wanted;
      return other.shown.port == wanted.shown.port &&
             (other.family == wanted.family || (six.is_dual_stack && is_wildcard(six.shown.address)));
    };
    const auto holds_port = [&](const HeldSocket& other) {
      return other.type == SOCK_STREAM && other.shown &&
             is_in_the_way({*other.shown, *other.shown, other.family, is_dual_stack(other)});
    };
    if (network_.sockets.find_if(holds_port) ||
        std::ranges::any_of(servers_, [&](const auto& one) { return is_in_the_way(one.second); }))
      return error;
    allow_ipv4(socket);
    error = socket.bind({network_.loopback.alias_for(socket.family), endpoint.port});
  }
  if (error == 0) socket.shown = {endpoint.address, socket.local().port};
  return error;
}

int Tcp::listen(HeldSocket& socket, int backlog) {
  const net::Address wildcard = socket.family == AF_INET ? net::Address::from_v4(0) : net::Address();
  // Once it has a port, no call that has slipped past can give it another address or device.
  if (const int error = socket.local().port == 0 ? socket.bind({wildcard, 0}) : 0) return error;
  const net::Endpoint real = socket.local();
  if (!is_local(real.address) || socket.option(SOL_SOCKET, SO_BINDTOIFINDEX) != loopback_device)
    return EACCES;
  if (!living_) living_ = Fd(::epoll_create1(EPOLL_CLOEXEC));
  if (::listen(socket.file.get(), backlog) != 0) return errno;
  // After shutdown(2) it no longer listens, and is reported as hung up.
  epoll_event event{.events = 0, .data = {.u64 = socket.inode}};
  if (::epoll_ctl(living_.get(), EPOLL_CTL_ADD, socket.file.get(), &event) != 0) return errno;
  forget_closed();
  servers_[socket.inode] = {socket.shown.value_or(real), socket.local(), socket.family,
                            is_dual_stack(socket)};
  return 0;
}

void Tcp::forget_closed() {
  if (servers_.empty()) return;
  const std::string list = read_file(cat("/proc/self/fdinfo/", living_.get()), 16 << 20).value_or("");
  std::set<ino_t> living;
  for (const std::string_view line : split(list, '\n')) {
    if (const std::size_t at = line.find("data:"); at != std::string_view::npos)
      living.insert(std::strtoull(line.data() + at + 5, nullptr, 16));
  }
  std::vector<epoll_event> hung_up(living.size() + 1);
  hung_up.resize(
      std::max(0, ::epoll_wait(living_.get(), hung_up.data(), static_cast<int>(hung_up.size()), 0)));
  for (const epoll_event& event : hung_up) living.erase(ino_t{event.data.u64});
  std::erase_if(servers_, [&living](const auto& one) { return !living.contains(one.first); });
}

bool Tcp::shares_port_with_host(int port) const {
  const net::TcpTable table = net::TcpTable::read();
  return std::ranges::any_of(
      table.listeners, [&](const auto& one) { return one.second == port && !servers_.contains(one.first); });
}

std::variant<net::Endpoint, int> Tcp::route(HeldSocket& socket, const net::Endpoint& destination) {
  if (destination.address.is_loopback()) {
    forget_closed();
    for (const auto& [inode, server] : servers_) {
      const bool is_aliased = server.shown != server.real;
      if (!covers(server.shown, server.is_dual_stack, destination) && server.real != destination) continue;
      if (!is_aliased && may_share_ports_ && shares_port_with_host(destination.port)) break;
      if (is_aliased) allow_ipv4(socket);
      return is_aliased ? server.real : destination;
    }
  }
  if (network_.has_gateway()) {
    if (network_.gateway->may_carry(destination)) return carry(socket, destination);
    network_.gateway->carry(Fd(), destination);
  } else if (!destination.address.is_loopback()) {
    network_.run.has_lacked_route = true;
    return ENETUNREACH;
  }
  return ECONNREFUSED;
}

// The gateway gets the other end as a descriptor, so it has no port at which others could use the run's
// secrets.
int Tcp::carry(HeldSocket& socket, const net::Endpoint& destination) {
  constexpr int most_strangers = 256, longest_wait_ms = 500;
  const auto deadline = std::chrono::steady_clock::now() + Duration(longest_wait_ms);
  if (!entrance_.file) {
    entrance_ = network_.loopback.bound_socket(SOCK_STREAM);
    if (::listen(entrance_.file.get(), most_strangers) != 0) return entrance_.file.reset(), ENETUNREACH;
  }
  allow_ipv4(socket);
  const int error = socket.connect(entrance_.local());
  if (error != 0 && error != EINPROGRESS) return error;
  pollfd waiting{entrance_.file.get(), POLLIN, 0};
  // Ours is there at once, unless the host's programs have filled the queue.
  for (bool is_late = false; !is_late && ::poll(&waiting, 1, longest_wait_ms) > 0;) {
    is_late = std::chrono::steady_clock::now() > deadline;
    sockaddr_storage client{};
    socklen_t size = sizeof client;
    Fd accepted(
        ::accept4(waiting.fd, reinterpret_cast<sockaddr*>(&client), &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!accepted || net::Endpoint::from(client) != socket.local()) continue;
    network_.gateway->carry(std::move(accepted), destination);
    // Only a second call tells the socket that it is connected.
    socket.connect(entrance_.local());
    return 0;
  }
  ::shutdown(socket.file.get(), SHUT_RDWR);
  return ECONNREFUSED;
}

}  // namespace sbx::broker
