#include "core/network/gateway/resolver.hpp"

#include <netdb.h>

#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cstring>
#include <thread>

#include "core/base/text.hpp"

namespace sbx::net {
namespace {

constexpr std::size_t most_lookups_at_once = 64, most_remembered = 4096;

Lookup ask_system(const std::string& name) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int fault = ::getaddrinfo(name.c_str(), nullptr, &wanted, &found); fault != 0) {
    return {.error = cat("its name cannot be resolved (", ::gai_strerror(fault), ')'),
            .is_unknown_name = fault == EAI_NONAME || fault == EAI_NODATA};
  }
  Lookup lookup;
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    sockaddr_storage raw{};
    std::memcpy(&raw, one->ai_addr, one->ai_addrlen);
    lookup.addresses.push_back(Endpoint::from(raw).address);
  }
  ::freeaddrinfo(found);
  return lookup;
}

Task<> until_cancelled(boost::asio::steady_timer& timer) {
  boost::system::error_code cancelled;
  co_await timer.async_wait(boost::asio::redirect_error(boost::asio::use_awaitable, cancelled));
}

}  // namespace

struct Resolver::Entry {
  explicit Entry(Loop& loop) : news(loop, Clock::time_point::max()) {}

  bool is_stale(bool is_optional) const {
    using namespace std::chrono_literals;
    return result && Clock::now() - started > (is_optional || result->error.empty() ? 60s : 1s);
  }

  const Clock::time_point started = Clock::now();
  boost::asio::steady_timer news;  // cancelled when the result is in
  std::optional<Lookup> result;
};

std::shared_ptr<Resolver::Entry> Resolver::start(const std::string& name) {
  if (entries_.size() >= most_remembered)
    std::erase_if(entries_, [](const auto& one) { return one.second->result.has_value(); });
  auto entry = std::make_shared<Entry>(loop_);
  std::thread([this, name, entry]() mutable {
    boost::asio::post(loop_, [this, entry = std::move(entry), lookup = ask_system(name)] {
      --running_;
      entry->result = lookup;
      entry->news.expires_at(Clock::time_point::min());
    });
  }).detach();
  ++running_;
  return entries_[name] = entry;
}

Task<Lookup> Resolver::look_up(std::string name, bool is_optional) {
  using namespace std::chrono_literals;
  const auto known = entries_.find(name);
  std::shared_ptr<Entry> entry =
      known != entries_.end() && !known->second->is_stale(is_optional) ? known->second : nullptr;
  if (!entry && running_ < most_lookups_at_once) entry = start(name);
  if (entry && !entry->result)
    co_await first_of(until_cancelled(entry->news), sleep_until(entry->started + (is_optional ? 1s : 14s)));
  if (entry && entry->result) co_return *entry->result;
  Lookup late;
  late.error = "the lookup of its name takes too long";
  co_return late;
}

}  // namespace sbx::net
