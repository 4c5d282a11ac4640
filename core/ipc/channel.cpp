#include "core/ipc/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "core/model/backend.hpp"

namespace sbx {
namespace {

enum ErrorType { plain_error, unavailable, needs_copy };

struct Header {
  Message::Kind kind;
  std::int32_t value;
  std::int64_t detail;
  std::int64_t memory;
};

// A packet, with room for one descriptor and its sender.
struct Envelope {
  Envelope(char* data, std::size_t size) : content{data, size} {
    header.msg_iov = &content;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  Envelope(const Envelope&) = delete;

  iovec content;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(ucred))> control{};
  msghdr header{};
};

}  // namespace

std::pair<Channel, Channel> Channel::make_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_error("make a socket pair", errno);
  }
  return {Channel(ends[0]), Channel(ends[1])};
}

void Channel::identify_senders() const {
  const int on = 1;
  if (::setsockopt(fd(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0)
    throw system_error("ask who writes to a socket", errno);
}

bool Channel::send_if_room(const Message& message) const {
  pollfd room{fd(), POLLOUT, 0};
  if (::poll(&room, 1, 0) <= 0 || room.revents != POLLOUT) return false;
  send(message);
  return true;
}

void Channel::send(const Message& message) const {
  const Header header{message.kind, message.value, message.detail, message.memory};
  std::string packet(reinterpret_cast<const char*>(&header), sizeof header);
  packet.append(message.text, 0, Message::longest_text);
  Envelope envelope(packet.data(), packet.size());
  if (const int descriptor = message.descriptor.get(); descriptor >= 0) {
    envelope.header.msg_controllen = CMSG_SPACE(sizeof descriptor);
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    rights->cmsg_len = CMSG_LEN(sizeof descriptor);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  } else {
    envelope.header.msg_controllen = 0;
  }
  // An event loop may have made the socket non-blocking.
  for (pollfd room{fd(), POLLOUT, 0};
       retry([&] { return ::sendmsg(fd(), &envelope.header, MSG_NOSIGNAL); }) < 0 && errno == EAGAIN;)
    ::poll(&room, 1, -1);
}

std::optional<Message> Channel::receive() const {
  std::array<char, sizeof(Header) + Message::longest_text> packet;
  Envelope envelope(packet.data(), packet.size());
  const auto read = [&] {
    return retry([&] { return ::recvmsg(fd(), &envelope.header, MSG_CMSG_CLOEXEC); });
  };
  ssize_t size = read();
  // A peer that left messages unread resets the socket, but what it sent is still there.
  if (size < 0 && errno == ECONNRESET) size = read();
  if (size < static_cast<ssize_t>(sizeof(Header))) return std::nullopt;
  Header header{};
  std::memcpy(&header, packet.data(), sizeof header);
  int descriptor = -1;
  ucred sender{};
  for (cmsghdr* part = CMSG_FIRSTHDR(&envelope.header); part != nullptr;
       part = CMSG_NXTHDR(&envelope.header, part)) {
    if (part->cmsg_type == SCM_RIGHTS) std::memcpy(&descriptor, CMSG_DATA(part), sizeof descriptor);
    if (part->cmsg_type == SCM_CREDENTIALS) std::memcpy(&sender, CMSG_DATA(part), sizeof sender);
  }
  return Message{header.kind,
                 header.value,
                 header.detail,
                 header.memory,
                 std::string(packet.data() + sizeof header, packet.data() + size),
                 Fd(descriptor),
                 sender.pid};
}

bool Channel::has_message() const {
  pollfd readable{fd(), POLLIN, 0};
  return ::poll(&readable, 1, 0) > 0;
}

void fail_set_up(const Channel& channel, const std::exception& failure) {
  const auto* ours = dynamic_cast<const Error*>(&failure);
  channel.send({.kind = Message::Kind::set_up_failed,
                .value = dynamic_cast<const Unavailable*>(&failure) != nullptr ? unavailable
                         : dynamic_cast<const NeedsCopy*>(&failure) != nullptr ? needs_copy
                                                                               : plain_error,
                .text = cat(failure.what(), '\0', ours != nullptr ? ours->cure() : "")});
  ::_exit(exit_code::cannot_start);
}

void throw_set_up_failure(const Message& message) {
  const std::size_t end = message.text.find('\0');
  const std::string problem = message.text.substr(0, end);
  const std::string cure = end == std::string::npos ? "" : message.text.substr(end + 1);
  if (message.value == unavailable) throw Unavailable(problem, cure);
  if (message.value == needs_copy) throw NeedsCopy(problem, cure);
  throw Error(problem, cure);
}

}  // namespace sbx
