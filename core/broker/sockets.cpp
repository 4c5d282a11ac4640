#include "core/broker/sockets.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include "core/base/escape.hpp"
#include "core/observe/process_memory.hpp"
#include "core/sys/landlock.hpp"

namespace sbx::broker {
namespace {

// Of the others, some send packets of their own, as joining a group does, or name a route.
constexpr int plain_ip_options[] = {
    IP_TOS,          IP_TTL,           IP_PKTINFO,        IP_MTU_DISCOVER,    IP_RECVERR,
    IP_RECVTTL,      IP_RECVTOS,       IP_FREEBIND,       IP_RECVORIGDSTADDR, IP_BIND_ADDRESS_NO_PORT,
    IP_MULTICAST_IF, IP_MULTICAST_TTL, IP_MULTICAST_LOOP, IP_MULTICAST_ALL};
constexpr int plain_ipv6_options[] = {IPV6_V6ONLY,       IPV6_TCLASS,         IPV6_UNICAST_HOPS,
                                      IPV6_MTU_DISCOVER, IPV6_DONTFRAG,       IPV6_RECVERR,
                                      IPV6_RECVPKTINFO,  IPV6_RECVTCLASS,     IPV6_RECVHOPLIMIT,
                                      IPV6_MULTICAST_IF, IPV6_MULTICAST_HOPS, IPV6_MULTICAST_LOOP};

void give_outcome(Notification& call, int error) { error == 0 ? call.give(0) : call.fail(error); }

bool is_of_family(const std::string& address, sa_family_t family) {
  return address.starts_with(std::string_view(reinterpret_cast<const char*>(&family), sizeof family));
}

bool is_connecting(const HeldSocket& socket) {
  // The state is the first byte.
  return (socket.option(IPPROTO_TCP, TCP_INFO) & 0xFF) == TCP_SYN_SENT;
}

}  // namespace

SocketBroker::SocketBroker(RunState& run, FileBroker& files, WaitingCalls& waiting,
                           const SharedLoopback& loopback, net::GatewayProcess* gateway)
    : run_(run),
      waiting_(waiting),
      is_open_(run.spec.network.mode.value == NetworkMode::open),
      kernel_guards_connections_(landlock::running_abi().governs_unix_sockets()),
      network_{run, held, loopback, gateway},
      tcp_(network_),
      udp_(network_),
      usual_unix_(run, files, run.plan.files.sockets),
      inner_unix_(run, files, {}),
      files_(files) {}

void SocketBroker::handle(Notification call, bool has_inner_rules) {
  unix_ = has_inner_rules ? &inner_unix_ : &usual_unix_;
  const int number = call.call().number;
  if (number == SYS_socket) return make(call);
  if (number == SYS_setsockopt) return set_option(call);
  if (number != SYS_bind && number != SYS_listen && number != SYS_connect) return transfer(call);

  const HeldSockets::Handle socket = held.find(call);
  if (!socket) return answer_for_other_socket(call);
  if (has_inner_rules && socket->family != AF_UNIX) {
    run_.say_after_failure({"backend-gap",
                            "without namespaces, a program with Landlock rules of its own gets no network; "
                            "use the native backend"});
    return call.fail(EACCES);
  }
  if (number == SYS_listen) return listen(call, *socket);
  const auto size = static_cast<socklen_t>(call.argument(2));
  if (size > sizeof(sockaddr_storage)) return call.fail(EINVAL);
  ProcessMemory memory(call.pid());
  const std::string address = memory.bytes_at(call.argument(1), size);
  if (address.size() < size) return memory.is_forbidden() ? run_.refuse_unreadable(call) : call.fail(EFAULT);
  if (!call.is_waiting()) return;
  number == SYS_bind ? bind(call, *socket, address) : connect(std::move(call), socket, address);
}

void SocketBroker::make(Notification& call) {
  const int family = call.int_argument(0), protocol = call.int_argument(2);
  const int type = call.int_argument(1) & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
  const bool is_unix = family == AF_UNIX;
  if (is_unix && type != SOCK_STREAM && type != SOCK_SEQPACKET) {
    // One for datagrams can send to any address.
    if (kernel_guards_connections_) return call.proceed();
    run_.say_after_failure(
        {"backend-gap",
         "without namespaces, Unix sockets for datagrams need Linux 7.1; use that, or the native backend"});
    return call.fail(EAFNOSUPPORT);
  }
  if (!is_unix && is_open_ && kernel_guards_connections_) return call.proceed();
  // MPTCP, SCTP and ICMP are among the rest.
  const bool is_plain = (type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP)) ||
                        (type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP));
  if (!is_unix && !is_open_ && !is_plain) return call.fail(EPROTONOSUPPORT);
  HeldSocket socket{Fd(::socket(family, call.int_argument(1) | SOCK_CLOEXEC, protocol)), family, type};
  const bool is_confined = !is_unix && !is_open_;
  if (!socket.file || (is_confined && !bind_to_loopback_device(socket))) return call.fail(errno);
  is_confined&& type == SOCK_DGRAM ? udp_.hand_in(call, std::move(socket))
                                   : void(held.hand_in(call, std::move(socket)));
}

// All that counts is in registers.
void SocketBroker::set_option(Notification& call) {
  const int level = call.int_argument(1), name = call.int_argument(2);
  if (level == SOL_SOCKET) tcp_.note_shared_ports();
  const bool is_plain = level == SOL_SOCKET || (level == IPPROTO_IP && contains(plain_ip_options, name)) ||
                        (level == IPPROTO_IPV6 && contains(plain_ipv6_options, name));
  is_open_ || is_plain ? call.proceed() : call.fail(level == IPPROTO_TCP ? EOPNOTSUPP : ENOPROTOOPT);
}

// It is netlink's, or for Unix datagrams, or was inherited, or is connected or listens already.
void SocketBroker::answer_for_other_socket(Notification& call) const {
  const int error = errno, number = call.call().number;
  if (error == EACCES && !(is_open_ && kernel_guards_connections_)) return run_.refuse_unreadable(call);
  if (error != 0 && error != EACCES) return call.fail(error);
  const std::string address =
      number == SYS_listen ? ""
                           : ProcessMemory(call.pid())
                                 .bytes_at(call.argument(1), std::min(call.argument(2), sizeof(sockaddr_un)));
  if (const char* path = is_of_family(address, AF_UNIX) ? address.c_str() + sizeof(sa_family_t) : "";
      *path != '\0' && files_.locate(call.pid(), path, false).is_moved)
    run_.say_after_failure({"backend-gap", cat("without namespaces, a socket for datagrams cannot be at ",
                                               shell_quote(path), "; put it in $TMPDIR")});
  // No socket gets anywhere by its own address, and listen checks that.
  if (number == SYS_bind) return call.proceed();
  if (number == SYS_listen) return is_open_ ? call.proceed() : call.give(0);
  const bool is_internet = is_of_family(address, AF_INET) || is_of_family(address, AF_INET6);
  if (kernel_guards_connections_ && (is_open_ || !is_internet)) return call.proceed();
  // A netlink socket talks to the kernel anyway.
  is_of_family(address, AF_NETLINK) ? call.give(0) : call.fail(EISCONN);
}

void SocketBroker::bind(Notification& call, HeldSocket& socket, const std::string& address) {
  if (socket.family == AF_UNIX) return unix_->bind(call, socket, address);
  const auto as_asked = [&] {
    return ::bind(socket.file.get(), reinterpret_cast<const sockaddr*>(address.data()),
                  static_cast<socklen_t>(address.size()));
  };
  if (is_open_) {
    const int result = as_asked();
    if (result == 0 || errno != EADDRINUSE) return call.give(result);
    held.release_closed();
    return call.give(as_asked());
  }
  const std::optional<net::Endpoint> endpoint = endpoint_in(address);
  if (!endpoint || !is_of_family(address, static_cast<sa_family_t>(socket.family)))
    return call.fail(EAFNOSUPPORT);
  give_outcome(call,
               socket.type == SOCK_STREAM ? tcp_.bind(socket, *endpoint) : udp_.bind(socket, *endpoint));
}

void SocketBroker::listen(Notification& call, HeldSocket& socket) {
  const int backlog = call.int_argument(1);
  const int error = socket.family == AF_UNIX                    ? unix_->listen(socket, backlog)
                    : socket.type != SOCK_STREAM                ? EOPNOTSUPP
                    : !is_open_                                 ? tcp_.listen(socket, backlog)
                    : ::listen(socket.file.get(), backlog) == 0 ? 0
                                                                : errno;
  // The command must find it closed as soon as it has closed it.
  if (error == 0) held.release(socket), socket.file.reset();
  give_outcome(call, error);
}

void SocketBroker::connect(Notification call, const HeldSockets::Handle& socket, const std::string& address) {
  const auto finish = [&](int error) {
    socket->has_failed_to_connect = error != 0 && socket->type != SOCK_DGRAM;
    if (error == 0 && socket->type != SOCK_DGRAM) held.release(*socket), socket->file.reset();
    give_outcome(call, error);
  };
  if (socket->family == AF_UNIX) {
    std::variant<UnixSockets::Target, int> way = unix_->route(call.pid(), address);
    return way.index() == 0 ? connect_stream(std::move(call), socket, std::get<0>(std::move(way)))
                            : finish(std::get<1>(way));
  }
  if (is_open_ && socket->type == SOCK_STREAM) return connect_stream(std::move(call), socket, {address});
  if (is_open_) return finish(socket->connect(address.data(), static_cast<socklen_t>(address.size())));
  if (socket->type == SOCK_DGRAM && is_of_family(address, AF_UNSPEC))
    return finish(udp_.connect(*socket, std::nullopt));

  const std::optional<net::Endpoint> endpoint = endpoint_in(address);
  if (!endpoint || (socket->family == AF_INET && !endpoint->address.is_v4())) return finish(EAFNOSUPPORT);
  if (socket->type == SOCK_DGRAM) return finish(udp_.connect(*socket, as_destination(*endpoint)));
  if (is_connecting(*socket)) return call.fail(EALREADY);
  const std::variant<net::Endpoint, int> way = tcp_.route(*socket, as_destination(*endpoint));
  if (const int* error = std::get_if<int>(&way)) return finish(*error);
  const auto [raw, size] = socket->address_of(std::get<net::Endpoint>(way));
  connect_stream(std::move(call), socket, {std::string(reinterpret_cast<const char*>(&raw), size)});
}

void SocketBroker::connect_stream(Notification call, const HeldSockets::Handle& socket,
                                  UnixSockets::Target target) {
  const auto attempt = [socket, target = std::move(target)] {
    return socket->connect(target.address.data(), static_cast<socklen_t>(target.address.size()));
  };
  const auto asker = std::make_shared<Notification>(std::move(call));
  waiting_.retry([this, socket, attempt, asker, blocks = socket->blocks(), has_begun = false]() mutable {
    // A connection that is on its way is not asked about again, which would take its error from the command.
    if (std::exchange(has_begun, true) && is_connecting(*socket)) return false;
    if (!blocks && !asker->is_waiting()) {
      if ((socket->option(IPPROTO_TCP, TCP_INFO) & 0xFF) != TCP_CLOSE) held.release(*socket);
      return true;
    }
    int error = attempt();
    // On the loopback it is mostly done by now, but only a second call tells the socket so.
    if (error == EINPROGRESS && !is_connecting(*socket)) error = attempt();
    const bool is_under_way = error == EINPROGRESS || error == EALREADY || error == EINTR;
    if (blocks && (is_under_way || error == EAGAIN)) return !asker->is_waiting();
    socket->has_failed_to_connect = error != 0;
    if (error == 0) held.release(*socket), socket->file.reset();
    give_outcome(*asker, error);
    return !is_under_way;
  });
}

// The kernel sends nothing through the run's UDP sockets, and TCP ignores an address but for Fast Open.
void SocketBroker::transfer(Notification& call) {
  const int number = call.call().number;
  if (is_open_) return call.proceed();
  const int flags = number == SYS_sendmsg                            ? call.int_argument(2)
                    : number == SYS_sendto || number == SYS_sendmmsg ? call.int_argument(3)
                                                                     : 0;
  if ((flags & MSG_FASTOPEN) != 0) return call.fail(EOPNOTSUPP);
  const HeldSockets::Handle socket = held.find(call);
  if (!socket || socket->type != SOCK_DGRAM) return call.proceed();
  if (contains(std::array{SYS_write, SYS_writev, SYS_sendto, SYS_sendmsg, SYS_sendmmsg}, number))
    return udp_.send(call, *socket);
  if (number != SYS_recvfrom && number != SYS_recvmsg) run_.say_after_failure(misplaced_udp_socket());
  socket->looks_names_up && (number == SYS_recvfrom || number == SYS_recvmsg) ? udp_.receive(call, *socket)
                                                                              : call.proceed();
}

}  // namespace sbx::broker
