#include "core/gateway/router.hpp"

#include <netdb.h>

#include <boost/asio/post.hpp>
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

namespace {

using namespace std::chrono_literals;

// Takes no more than the answer's header: the server beyond may speak first.
Task<> open_tunnel(Stream& stream, const Proxy& proxy, std::string target) {
  constexpr std::string_view blank_line = "\r\n\r\n";
  const std::string login =
      proxy.authorization.empty() ? "" : cat("Proxy-Authorization: ", proxy.authorization, "\r\n");
  co_await stream.write(cat("CONNECT ", target, " HTTP/1.1\r\nHost: ", target, "\r\n", login, "\r\n"));
  const Deadline deadline = after(30s);
  std::string_view answer;
  while (!mentions(answer, blank_line)) {
    const std::size_t known = answer.size();
    answer = co_await stream.peek(known, deadline);
    if (answer.size() <= known) throw Error("the proxy gave no answer");
  }
  const std::string status(answer.substr(std::min(answer.find(' ') + 1, answer.size()), 3));
  if (!answer.starts_with("HTTP/1.") || !parse_port(status)) throw Error("the proxy does not speak HTTP");
  if (!status.starts_with('2')) throw Error("the proxy answered " + status);
  stream.skip(answer.find(blank_line) + blank_line.size());
}

}  // namespace

std::string Destination::host() const {
  if (!name.empty()) return name;
  return endpoint.address == loopback_v4() || endpoint.address == loopback_v6() ? "localhost"
                                                                                : endpoint.address.text();
}

NetEvent Destination::event(std::optional<Block> block) const {
  NetEvent event{.host = host(), .port = endpoint.port, .block = block};
  if (block == Block::not_allowed) event.missing_rule = pattern_for(event.host, event.port);
  return event;
}

void Router::keep_permitted(Route& route, const std::string& name,
                            const std::vector<Address>& addresses) const {
  NetEvent& event = route.event;
  for (const Address& address : addresses) {
    if (!rules_.judge_resolved(name, {address, event.port})) route.endpoints.push_back({address, event.port});
  }
  if (addresses.empty() || !route.endpoints.empty()) return;
  event.block = rules_.judge_resolved(name, {addresses[0], event.port});
  event.address = addresses[0].text();
  if (event.block == Block::private_address) event.missing_rule = pattern_for(event.address, event.port);
}

Task<NetEvent> Router::judge(Destination destination) {
  NetEvent event = destination.event(destination.judged_by(rules_));
  if (event.block != Block::not_allowed || !unlisted_.admits(event.host, event.port)) co_return event;
  event.block.reset();
  if (unlisted_.treatment == UnlistedHosts::record) co_return event;
  // The host alone stands for both of the web's ports, and the ceiling may allow just one.
  const std::string pattern = unlisted_.is_within_ceiling(event.missing_rule)
                                  ? event.missing_rule
                                  : with_port(event.host, event.port);
  const std::optional<to_gateway::Refuse> refusal = co_await questions_.ask(pattern);
  if (!refusal) co_return destination.event(destination.judged_by(rules_));
  event.block = refusal->block;
  event.error = refusal->reason;
  co_return event;
}

Task<Route> Router::route(Destination destination) {
  const std::string& name = destination.name;
  const Endpoint& asked = destination.endpoint;
  Route route;
  route.event = co_await judge(destination);
  if (route.event.block) co_return route;
  const std::optional<Address> known = name.empty() ? asked.address : rules_.pin_of(name);
  route.proxy = proxies_.proxy_for(name, known, asked.port);

  Lookup lookup;
  if (known) lookup.addresses.push_back(*known);
  // A server may listen on either loopback.
  if (destination.host() == "localhost")
    lookup.addresses.push_back(asked.address.is_v4() ? loopback_v6() : loopback_v4());
  // Behind a proxy, names often resolve only there.
  if (!known) lookup = co_await resolver_.look_up(name, route.proxy != nullptr);
  keep_permitted(route, name, lookup.addresses);
  if (route.proxy == nullptr) {
    route.event.error = lookup.error;
    route.is_unknown_name = lookup.is_unknown_name;
  }
  co_return route;
}

Task<std::unique_ptr<Stream>> Router::dial(std::vector<Endpoint> endpoints, Endpoint& reached) {
  std::string first_failure;
  for (const Endpoint& endpoint : endpoints) {
    try {
      Fd socket = new_socket(endpoint.family(), SOCK_STREAM);
      if (!socket) throw system_error("make a socket", errno);
      auto stream = std::make_unique<Stream>(loop_, std::move(socket));
      co_await stream->connect(endpoint, after(&endpoint == &endpoints.back() ? 30s : 3s));
      reached = endpoint;
      co_return stream;
    } catch (const Error& failure) {
      if (first_failure.empty()) first_failure = failure.what();
    }
  }
  throw Error(first_failure);
}

Task<std::unique_ptr<Stream>> Router::dial(const Proxy& proxy, bool is_tunnel, std::string host, int port) {
  const Lookup lookup = co_await resolver_.look_up(proxy.host);
  std::vector<Endpoint> endpoints;
  for (const Address& address : lookup.addresses) endpoints.push_back({address, proxy.port});
  std::unique_ptr<Stream> stream;
  try {
    if (endpoints.empty()) throw Error(lookup.error);
    Endpoint reached;
    stream = co_await dial(endpoints, reached);
  } catch (const Error& failure) {
    throw Error(cat("the proxy ", with_port(proxy.host, proxy.port), " cannot be reached: ", failure.what()));
  }
  if (is_tunnel) co_await open_tunnel(*stream, proxy, with_port(host, port));
  co_return stream;
}

}  // namespace sbx::net
