#include "core/gateway/refused_watch.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/in.h>

#include "core/base/text.hpp"
#include "core/net/tcp_table.hpp"
#include "core/net/wire_reader.hpp"
#include "core/sys/files.hpp"

namespace sbx::net {

// The answer to a SYN for a closed port is RST with ACK, and has the sequence number 0 (RFC 9293, 3.10.7.1).
Fd watch_refusals(int family) {
  constexpr unsigned sequence_offset = 4, flags_offset = 13, reset_and_ack = 0x14, enough = 128;
  constexpr int roomy = 4 << 20;
  // An IPv4 socket sees the IP header too.
  const sock_filter find_tcp = family == AF_INET ? sock_filter BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0)
                                                 : sock_filter BPF_STMT(BPF_LDX | BPF_IMM, 0);
  std::array<sock_filter, 7> steps{{find_tcp, BPF_STMT(BPF_LD | BPF_B | BPF_IND, flags_offset),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, reset_and_ack, 0, 3),
                                    BPF_STMT(BPF_LD | BPF_W | BPF_IND, sequence_offset),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, enough), BPF_STMT(BPF_RET | BPF_K, 0)}};
  const sock_fprog program{steps.size(), steps.data()};
  Fd socket(::socket(family, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_TCP));
  if (::setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) != 0) return {};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &roomy, sizeof roomy);
  return socket;
}

std::optional<Endpoint> next_refused(int socket) {
  std::array<char, 128> packet{};
  sockaddr_storage sender{};
  socklen_t size = sizeof sender;
  if (::recvfrom(socket, packet.data(), packet.size(), 0, reinterpret_cast<sockaddr*>(&sender), &size) <= 0)
    return std::nullopt;
  WireReader reader({packet.data(), packet.size()});
  if (sender.ss_family == AF_INET) reader.take((packet[0] & 0xf) * 4);
  return Endpoint{Endpoint::from(sender).address, static_cast<int>(reader.number(2))};
}

HostListeners::HostListeners()
    : tables_{Fd(::open("/proc/net/tcp", O_RDONLY | O_CLOEXEC)),
              Fd(::open("/proc/net/tcp6", O_RDONLY | O_CLOEXEC))} {}

bool HostListeners::include(int port) const {
  TcpTable table;
  for (const Fd& file : tables_) {
    ::lseek(file.get(), 0, SEEK_SET);
    table.add(read_all(file.get(), 64 << 20).value_or(""));
  }
  return table.listening.contains(port);
}

}  // namespace sbx::net
