#pragma once

// Asio 1.81 uses std::exchange without including it.
#include <utility>
//
#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <chrono>
#include <optional>

// The gateway is one thread of coroutines.
namespace sbx::net {

template <typename Result = void>
using Task = boost::asio::awaitable<Result>;
using Loop = boost::asio::io_context;

using Clock = std::chrono::steady_clock;
using Deadline = std::optional<Clock::time_point>;
inline Deadline after(Clock::duration time) { return Clock::now() + time; }

// Runs TASK beside the others. Its failure is its own business.
void spawn(Loop& loop, Task<> task);
// Neither may throw.
Task<> both(Task<> first, Task<> second);
// Gives 0 or 1 for the one that ends first, and cancels the other.
Task<std::size_t> first_of(Task<> first, Task<> second);
Task<> sleep_until(Clock::time_point time);
Task<> let_others_run();

}  // namespace sbx::net
