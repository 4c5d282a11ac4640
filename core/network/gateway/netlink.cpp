#include "core/network/gateway/netlink.hpp"

#include <arpa/inet.h>
#include <linux/netlink.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace sbx::net {

void NetlinkBatch::request(int type, int flags, std::string_view header, const Content& attributes) {
  const std::size_t start = buffer_.size();
  buffer_.append(sizeof(nlmsghdr), '\0').append(header);
  attributes();
  const nlmsghdr head{.nlmsg_len = static_cast<std::uint32_t>(buffer_.size() - start),
                      .nlmsg_type = static_cast<std::uint16_t>(type),
                      .nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST | flags)};
  std::memcpy(&buffer_[start], &head, sizeof head);
}

void NetlinkBatch::bytes(int type, std::string_view value) {
  const nlattr head{static_cast<std::uint16_t>(sizeof(nlattr) + value.size()),
                    static_cast<std::uint16_t>(type)};
  buffer_.append(bytes_of(head)).append(value);
  buffer_.resize(NLMSG_ALIGN(buffer_.size()));
}

void NetlinkBatch::big_endian(int type, std::uint32_t value) { bytes(type, bytes_of(htonl(value))); }

void NetlinkBatch::nested(int type, const Content& attributes) {
  const std::size_t start = buffer_.size();
  bytes(type | NLA_F_NESTED, {});
  attributes();
  const auto length = static_cast<std::uint16_t>(buffer_.size() - start);
  std::memcpy(&buffer_[start], &length, sizeof length);
}

// The kernel has done the work when send() returns, and has answered only what failed.
int NetlinkBatch::send(int socket) const {
  if (::send(socket, buffer_.data(), buffer_.size(), 0) < 0) return errno;
  struct {
    nlmsghdr head;
    nlmsgerr failure;
  } answer{};
  int first_error = 0;
  while (::recv(socket, &answer, sizeof answer, MSG_DONTWAIT) > 0) {
    if (answer.head.nlmsg_type == NLMSG_ERROR && first_error == 0) first_error = -answer.failure.error;
  }
  return first_error;
}

}  // namespace sbx::net
