#include "core/gateway/async.hpp"

#include <netinet/in.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "core/base/error.hpp"

namespace sbx::net {

namespace asio = boost::asio;

void start_task(Loop& loop, Task<> task) { asio::co_spawn(loop, std::move(task), asio::detached); }

Task<> both(Task<> first, Task<> second) {
  return asio::experimental::awaitable_operators::operator&&(std::move(first), std::move(second));
}

Task<std::size_t> first_of(Task<> first, Task<> second) {
  const auto winner =
      co_await asio::experimental::awaitable_operators::operator||(std::move(first), std::move(second));
  co_return winner.index();
}

Task<> sleep_until(Clock::time_point time) {
  asio::steady_timer timer(co_await asio::this_coro::executor, time);
  co_await timer.async_wait(asio::use_awaitable);
}

Task<> until_cancelled(boost::asio::steady_timer& timer) {
  boost::system::error_code cancelled;
  co_await timer.async_wait(boost::asio::redirect_error(boost::asio::use_awaitable, cancelled));
}

Task<> yield_to_loop() { co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable); }

namespace {

using Descriptor = boost::asio::posix::stream_descriptor;

Task<> wait_until(Task<> event, Clock::time_point deadline) {
  const std::size_t winner = co_await first_of(std::move(event), sleep_until(deadline));
  if (winner != 0) throw Error("timed out");
}

Task<> wait_for(Descriptor& descriptor, Descriptor::wait_type kind, Deadline deadline) {
  Task<> event = descriptor.async_wait(kind, boost::asio::use_awaitable);
  return deadline ? wait_until(std::move(event), *deadline) : std::move(event);
}

}  // namespace

Task<> Socket::readable(Deadline deadline) { return wait_for(descriptor_, Descriptor::wait_read, deadline); }

Task<> Socket::writable(Deadline deadline) { return wait_for(descriptor_, Descriptor::wait_write, deadline); }

Fd new_socket(int family, int type) { return Fd(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); }

Fd bound_socket(const Endpoint& endpoint, int type) {
  Fd socket = new_socket(endpoint.family(), type);
  if (!socket) return {};
  if (type == SOCK_STREAM) set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (endpoint.family() == AF_INET6) set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 1);
  const sockaddr_storage raw = endpoint.raw();
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&raw), sizeof raw) != 0) return {};
  if (type == SOCK_STREAM && ::listen(socket.get(), SOMAXCONN) != 0) return {};
  return socket;
}

void set_option(int socket, int level, int name, int value) {
  ::setsockopt(socket, level, name, &value, sizeof value);
}

}  // namespace sbx::net
