#pragma once

#include <boost/asio/posix/stream_descriptor.hpp>

#include "core/network/address.hpp"
#include "core/network/gateway/task.hpp"
#include "core/sys/fd.hpp"

namespace sbx::net {

// A descriptor that coroutines can wait for. A wait throws at its deadline.
class Socket {
 public:
  Socket(Loop& loop, Fd fd) : descriptor_(loop, fd.release()) {}

  int fd() { return descriptor_.native_handle(); }
  Task<> readable(Deadline deadline = {});
  Task<> writable(Deadline deadline = {});

 private:
  boost::asio::posix::stream_descriptor descriptor_;
};

// These make sockets that do not block, in the calling thread's network. Failure leaves errno set.
Fd new_socket(int family, int type);
Fd bound_socket(const Endpoint& endpoint, int type);

void set_option(int socket, int level, int name, int value);

}  // namespace sbx::net
