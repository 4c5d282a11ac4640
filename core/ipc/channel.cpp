#include "core/ipc/channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "core/model/backend.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

constexpr std::size_t largest_packet = 64 << 10, largest_message = 256 << 20, most_descriptors = 8;
// A packet's last byte says where the message is.
constexpr char in_packet = 'p', in_file = 'f';

struct Envelope {
  Envelope(char* data, std::size_t size) : content{data, size} {
    header.msg_iov = &content;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  Envelope(const Envelope&) = delete;

  iovec content;
  alignas(cmsghdr)
      std::array<char, CMSG_SPACE(most_descriptors * sizeof(int)) + CMSG_SPACE(sizeof(ucred))> control{};
  msghdr header{};
};

// Anything but a file could keep its reader waiting.
std::optional<std::string> content_of(const Fd& file) {
  struct stat status {};
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return read_all(file.get(), largest_message);
}

template <typename Use>
Fd socket_in(const std::string& directory, std::string_view name, const Use& use) {
  const Fd parent(::open(directory.c_str(), O_PATH | O_CLOEXEC));
  sockaddr_un address{.sun_family = AF_UNIX};
  cat("/proc/self/fd/", parent.get(), '/', name).copy(address.sun_path, sizeof address.sun_path - 1);
  Fd socket(parent ? ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) : -1);
  return socket && use(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0
             ? std::move(socket)
             : Fd();
}

}  // namespace

std::pair<Fd, Fd> PacketSocket::socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw system_error("make a socket pair", errno);
  return {Fd(ends[0]), Fd(ends[1])};
}

void PacketSocket::identify_senders() const {
  const int on = 1;
  if (::setsockopt(fd(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0)
    throw system_error("ask who writes to a socket", errno);
}

bool PacketSocket::has_message() const {
  pollfd readable{fd(), POLLIN, 0};
  return ::poll(&readable, 1, 0) > 0;
}

bool PacketSocket::has_room() const {
  pollfd room{fd(), POLLOUT, 0};
  return ::poll(&room, 1, 0) > 0 && room.revents == POLLOUT;
}

void PacketSocket::send_packet(Packer message) const {
  const Fd file =
      message.bytes.size() < largest_packet ? Fd() : memory_file(std::exchange(message.bytes, {}));
  if (file) message.descriptors.push_back(file.get());
  message.bytes += file ? in_file : in_packet;
  if (message.descriptors.size() > most_descriptors) throw Error("a message has too many descriptors");

  Envelope envelope(message.bytes.data(), message.bytes.size());
  const std::size_t size = message.descriptors.size() * sizeof(int);
  envelope.header.msg_controllen = size == 0 ? 0 : CMSG_SPACE(size);
  if (cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
    rights->cmsg_len = CMSG_LEN(size);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), message.descriptors.data(), size);
  }
  // An event loop may have made the socket non-blocking.
  for (pollfd room{fd(), POLLOUT, 0};
       retry([&] { return ::sendmsg(fd(), &envelope.header, MSG_NOSIGNAL); }) < 0 && errno == EAGAIN;)
    ::poll(&room, 1, -1);
}

std::optional<PacketSocket::Packet> PacketSocket::receive_packet() const {
  std::array<char, largest_packet> buffer;
  Envelope envelope(buffer.data(), buffer.size());
  const auto read = [&] {
    return retry([&] { return ::recvmsg(fd(), &envelope.header, MSG_CMSG_CLOEXEC); });
  };
  ssize_t size = read();
  // A peer that left messages unread resets the socket, but what it sent is still there.
  if (size < 0 && errno == ECONNRESET) size = read();
  if (size <= 0) return std::nullopt;

  Packet packet{std::string(buffer.data(), size - 1)};
  for (cmsghdr* part = CMSG_FIRSTHDR(&envelope.header); part != nullptr;
       part = CMSG_NXTHDR(&envelope.header, part)) {
    Unpacker data({reinterpret_cast<const char*>(CMSG_DATA(part)), part->cmsg_len - CMSG_LEN(0)});
    if (part->cmsg_type == SCM_CREDENTIALS) packet.sender = data.next<ucred>().pid;
    for (std::size_t at = CMSG_LEN(0); part->cmsg_type == SCM_RIGHTS && at < part->cmsg_len;
         at += sizeof(int))
      packet.descriptors.emplace_back(data.next<int>());
  }
  if ((envelope.header.msg_flags & MSG_TRUNC) != 0) return std::nullopt;
  if (buffer[size - 1] == in_packet) return packet;
  std::optional<std::string> content =
      packet.descriptors.empty() ? std::nullopt : content_of(packet.descriptors.back());
  if (!content) return std::nullopt;
  packet.bytes = std::move(*content);
  return packet;
}

Fd listen_in(const std::string& directory, std::string_view name) {
  return socket_in(directory, name, [](int socket, const sockaddr* address, socklen_t size) {
    return ::bind(socket, address, size) == 0 ? ::listen(socket, SOMAXCONN) : -1;
  });
}

Fd connect_in(const std::string& directory, std::string_view name) {
  return socket_in(directory, name, ::connect);
}

SetUpFailed SetUpFailed::of(const std::exception& failure) {
  const auto* ours = dynamic_cast<const Error*>(&failure);
  return {dynamic_cast<const Unavailable*>(&failure) != nullptr ? Type::unavailable
          : dynamic_cast<const NoOverlay*>(&failure) != nullptr ? Type::needs_copy
                                                                : Type::error,
          failure.what(), ours != nullptr ? ours->cure() : ""};
}

void SetUpFailed::rethrow() const {
  if (type == Type::unavailable) throw Unavailable(problem, cure);
  if (type == Type::needs_copy) throw NoOverlay(problem, cure);
  throw Error(problem, cure);
}

}  // namespace sbx
