#include "core/network/gateway/task.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/steady_timer.hpp>

namespace sbx::net {

namespace asio = boost::asio;

void spawn(Loop& loop, Task<> task) { asio::co_spawn(loop, std::move(task), asio::detached); }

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

Task<> let_others_run() { co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable); }

}  // namespace sbx::net
