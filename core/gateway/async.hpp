#pragma once

// Asio 1.81 uses std::exchange without including it.

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <optional>
#include <utility>

#include "core/net/address.hpp"
#include "core/sys/fd.hpp"

// The gateway is one thread of coroutines.
namespace sbx::net {

template <typename Result = void>
using Task = boost::asio::awaitable<Result>;
using Loop = boost::asio::io_context;

using Clock = std::chrono::steady_clock;
using Deadline = std::optional<Clock::time_point>;
inline Deadline after(Clock::duration time) { return Clock::now() + time; }

// Runs TASK beside the others. Its failure is its own business.
void start_task(Loop& loop, Task<> task);
// Neither may throw.
Task<> both(Task<> first, Task<> second);
// Gives 0 or 1 for the one that ends first, and cancels the other.
Task<std::size_t> first_of(Task<> first, Task<> second);
Task<> sleep_until(Clock::time_point time);
// For a timer that serves as a signal, which a new expiry gives.
Task<> until_cancelled(boost::asio::steady_timer& timer);
Task<> yield_to_loop();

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
