#include "core/broker/udp.hpp"

#include <linux/filter.h>
#include <netinet/in.h>
#include <sys/uio.h>
#include <climits>

#include "core/net/dns.hpp"
#include "core/observe/process_memory.hpp"

namespace sbx::broker {
namespace {

constexpr std::size_t largest_datagram = 65'535;

// A connect(2) that has slipped past would take the socket off its device.
bool receive_only_from_loopback(const HeldSocket& socket) {
  std::array<sock_filter, 4> steps{
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(SKF_AD_OFF + SKF_AD_IFINDEX)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, loopback_device, 0, 1), BPF_STMT(BPF_RET | BPF_K, ~0U),
       BPF_STMT(BPF_RET | BPF_K, 0)}};
  const sock_fprog program{steps.size(), steps.data()};
  return ::setsockopt(socket.file.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0 &&
         socket.set_option(SOL_SOCKET, SO_LOCK_FILTER, 1);
}

// One with datagram_descriptor_bits that the process is not about to use, or -1.
int free_datagram_descriptor(pid_t thread) {
  constexpr int block = 1024, most_blocks = 16;
  const auto is_free = [thread](int number) {
    return !link_status_of(cat("/proc/", thread, "/fd/", number));
  };
  for (int base = 0; base < block * most_blocks; base += block) {
    for (int number = base + block - 1; number > base + static_cast<int>(datagram_descriptor_bits);
         --number) {
      if (is_free(number) && is_free(number - 1)) return number;
    }
  }
  return -1;
}

std::uint64_t address_in(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

std::vector<iovec> buffers_at(ProcessMemory& memory, std::uint64_t address, std::size_t count) {
  const std::string bytes = memory.bytes_at(address, std::min<std::size_t>(count, IOV_MAX) * sizeof(iovec));
  std::vector<iovec> buffers(bytes.size() / sizeof(iovec));
  std::copy_n(bytes.data(), buffers.size() * sizeof(iovec), reinterpret_cast<char*>(buffers.data()));
  return buffers;
}

// One byte too many is enough for the kernel to refuse it.
std::string gather(ProcessMemory& memory, std::uint64_t address, std::size_t count) {
  std::string bytes;
  for (const iovec& buffer : buffers_at(memory, address, count))
    bytes += memory.bytes_at(address_in(buffer.iov_base),
                             std::min(buffer.iov_len, largest_datagram + 1 - bytes.size()));
  return bytes;
}

std::string address_at(ProcessMemory& memory, std::uint64_t address, std::uint64_t size) {
  return address == 0 ? ""
                      : memory.bytes_at(address, std::min<std::size_t>(static_cast<socklen_t>(size),
                                                                       sizeof(sockaddr_storage)));
}

bool asks_for_segments(ProcessMemory& memory, const msghdr& header) {
  constexpr std::size_t most_bytes = 1024;
  for (std::size_t at = 0; at < std::min(header.msg_controllen, most_bytes);) {
    const std::uint64_t part = address_in(header.msg_control) + at;
    if (memory.value_at<int>(part + offsetof(cmsghdr, cmsg_level)) == IPPROTO_UDP) return true;
    at += CMSG_ALIGN(
        std::clamp(memory.value_at<std::size_t>(part).value_or(most_bytes), sizeof(cmsghdr), most_bytes));
  }
  return false;
}

template <typename Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

std::optional<net::Endpoint> endpoint_in(std::string_view bytes) {
  sockaddr_storage raw{};
  bytes.copy(reinterpret_cast<char*>(&raw), sizeof raw);
  const bool is_whole = raw.ss_family == AF_INET ? bytes.size() >= sizeof(sockaddr_in)
                                                 : raw.ss_family == AF_INET6 &&
                                                       bytes.size() >= offsetof(sockaddr_in6, sin6_scope_id);
  return is_whole ? std::optional(net::Endpoint::from(raw)) : std::nullopt;
}

Notice misplaced_udp_socket() {
  return {"backend-gap",
          "without namespaces, a UDP socket sends only at the descriptor that it was given, which needs "
          "`ulimit -n` 1024; "
          "use the native backend"};
}

void Udp::hand_in(Notification& call, HeldSocket socket) {
  // It takes effect although the socket is not connected.
  const bool is_shut = ::shutdown(socket.file.get(), SHUT_WR) == 0 || errno == ENOTCONN;
  if (!is_shut || !receive_only_from_loopback(socket)) return call.fail(errno);
  const int wanted = free_datagram_descriptor(call.pid());
  if (network_.sockets.hand_in(call, std::move(socket), wanted) != wanted)
    network_.run.say_after_failure(misplaced_udp_socket());
}

int Udp::bind(HeldSocket& socket, const net::Endpoint& endpoint) {
  if (socket.sender) return EINVAL;
  if (!endpoint.address.is_loopback() && !is_wildcard(endpoint.address)) return EADDRNOTAVAIL;
  HeldSocket sender{Fd(::socket(socket.family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)), socket.family};
  sender.set_option(IPPROTO_IPV6, IPV6_V6ONLY, socket.option(IPPROTO_IPV6, IPV6_V6ONLY));
  int error = sender.bind(endpoint);
  if (error == EADDRINUSE) {
    network_.sockets.release_closed();
    error = sender.bind(endpoint);
  }
  if (error != 0) return error;
  // They share the port only for this moment. What arrives goes to the one that is bound to a device.
  const int reuses = socket.option(SOL_SOCKET, SO_REUSEADDR);
  for (const HeldSocket* one : {&sender, &socket}) one->set_option(SOL_SOCKET, SO_REUSEADDR, 1);
  error = socket.bind(sender.local());
  sender.set_option(SOL_SOCKET, SO_REUSEADDR, 0);
  socket.set_option(SOL_SOCKET, SO_REUSEADDR, reuses);
  if (error != 0) return error;
  socket.shown = sender.local();
  socket.sender = std::move(sender.file);
  return 0;
}

int Udp::ensure_bound(HeldSocket& socket) {
  return socket.sender
             ? 0
             : bind(socket, {socket.family == AF_INET ? net::Address::from_v4(0) : net::Address(), 0});
}

// ECONNREFUSED is for a port on the loopback that is not the run's.
std::variant<net::Endpoint, int> Udp::route(HeldSocket& socket, const net::Endpoint& destination) {
  if (!destination.address.is_loopback()) return ENETUNREACH;
  const auto receives_there = [&destination](const HeldSocket& other) {
    return other.sender && covers(*other.shown, other.option(IPPROTO_IPV6, IPV6_V6ONLY) == 0, destination);
  };
  if (network_.sockets.find_if(receives_there)) return destination;
  const bool has_name_server = network_.has_gateway() || network_.run.spec.gateway.refuses_lookups;
  if (!has_name_server || destination != net::Endpoint{net::loopback_v4(), net::dns::port})
    return ECONNREFUSED;
  socket.looks_names_up = true;
  return network_.loopback.name_server();
}

int Udp::connect(HeldSocket& socket, const std::optional<net::Endpoint>& peer) {
  if (!peer) {
    const sockaddr none{.sa_family = AF_UNSPEC};
    socket.peer.reset();
    const int error = socket.connect(&none, sizeof none);
    bind_to_loopback_device(socket);
    return error;
  }
  if (!peer->address.is_loopback()) return ENETUNREACH;
  if (const int error = ensure_bound(socket)) return error;
  const std::variant<net::Endpoint, int> way = route(socket, *peer);
  const int error = socket.connect(way.index() == 0 ? std::get<0>(way) : *peer);
  if (error == 0) socket.peer = peer;
  return error;
}

// As sendto(2).
long Udp::send_one(HeldSocket& socket, std::string_view bytes, const std::string& address) {
  const std::optional<net::Endpoint> destination = address.empty() ? socket.peer : endpoint_in(address);
  if (!destination) return errno = address.empty() ? EDESTADDRREQ : EAFNOSUPPORT, -1;
  if ((errno = ensure_bound(socket)) != 0) return -1;
  const std::variant<net::Endpoint, int> way = route(socket, as_destination(*destination));
  if (const int* error = std::get_if<int>(&way)) {
    if (*error == ENETUNREACH) network_.run.has_lacked_route = true;
    // Only a connected socket hears that nobody is there.
    return *error == ECONNREFUSED && !socket.peer ? std::ssize(bytes) : (errno = *error, -1);
  }
  const auto [raw, size] = socket.address_of(std::get<net::Endpoint>(way));
  return ::sendto(socket.sender.get(), bytes.data(), bytes.size(), 0, reinterpret_cast<const sockaddr*>(&raw),
                  size);
}

void Udp::send(Notification& call, HeldSocket& socket) {
  ProcessMemory memory(call.pid());
  const int number = call.call().number;
  const std::uint64_t data = call.argument(1), size = call.argument(2);
  if (number == SYS_writev) return call.give(send_one(socket, gather(memory, data, size), ""));
  if (number == SYS_write || number == SYS_sendto) {
    const std::string bytes = memory.bytes_at(data, std::min(size, largest_datagram + 1));
    if (bytes.empty() && size > 0) return call.fail(EFAULT);
    return call.give(send_one(
        socket, bytes, number == SYS_write ? "" : address_at(memory, call.argument(4), call.argument(5))));
  }
  const auto send_message = [&](std::uint64_t at) -> long {
    const std::optional<msghdr> header = memory.value_at<msghdr>(at);
    if (!header) return errno = EFAULT, -1;
    // As from a device that cannot cut it into segments, which senders then do themselves.
    if (asks_for_segments(memory, *header)) return errno = EIO, -1;
    return send_one(socket, gather(memory, address_in(header->msg_iov), header->msg_iovlen),
                    address_at(memory, address_in(header->msg_name), header->msg_namelen));
  };
  if (number == SYS_sendmsg) return call.give(send_message(data));
  constexpr unsigned most_at_once = 64;
  unsigned count = 0;
  for (long sent = 0; count < std::min(static_cast<unsigned>(size), most_at_once); ++count) {
    const std::uint64_t at = data + count * sizeof(mmsghdr);
    if ((sent = send_message(at)) < 0) return call.give(count == 0 ? -1L : count);
    call.write(at + offsetof(mmsghdr, msg_len), bytes_of(static_cast<unsigned>(sent)));
  }
  call.give(count);
}

void Udp::receive(Notification& call, const HeldSocket& socket) const {
  ProcessMemory memory(call.pid());
  const bool has_header = call.call().number == SYS_recvmsg;
  const std::uint64_t header_at = call.argument(1);
  const msghdr header = has_header ? memory.value_at<msghdr>(header_at).value_or(msghdr{}) : msghdr{};
  const std::uint64_t name_at = has_header ? address_in(header.msg_name) : call.argument(4);
  const std::uint64_t name_size_at =
      has_header ? header_at + offsetof(msghdr, msg_namelen) : call.argument(5);

  std::array<char, 1024> answer;
  sockaddr_storage source{};
  socklen_t source_size = sizeof source;
  const ssize_t size = ::recvfrom(socket.file.get(), answer.data(), answer.size(), MSG_PEEK | MSG_DONTWAIT,
                                  reinterpret_cast<sockaddr*>(&source), &source_size);
  if (name_at == 0 || size < 0 || net::Endpoint::from(source) != network_.loopback.name_server())
    return call.proceed();
  if ((call.int_argument(has_header ? 2 : 3) & MSG_PEEK) == 0)
    ::recv(socket.file.get(), nullptr, 0, MSG_DONTWAIT);

  std::string_view rest(answer.data(), size);
  const auto fill = [&](std::uint64_t address, std::size_t room) {
    call.write(address, rest.substr(0, room));
    rest.remove_prefix(std::min(room, rest.size()));
  };
  if (has_header) {
    for (const iovec& buffer : buffers_at(memory, address_in(header.msg_iov), header.msg_iovlen))
      fill(address_in(buffer.iov_base), buffer.iov_len);
    call.write(header_at + offsetof(msghdr, msg_controllen), bytes_of(std::size_t{0}));
    call.write(header_at + offsetof(msghdr, msg_flags), bytes_of(rest.empty() ? 0 : int{MSG_TRUNC}));
  } else {
    fill(call.argument(1), call.argument(2));
  }
  const auto [name, name_size] = socket.address_of({net::loopback_v4(), net::dns::port});
  call.write(name_at, bytes_of(name).substr(
                          0, std::min(name_size, memory.value_at<socklen_t>(name_size_at).value_or(0))));
  call.write(name_size_at, bytes_of(name_size));
  call.give(size - std::ssize(rest));
}

}  // namespace sbx::broker
