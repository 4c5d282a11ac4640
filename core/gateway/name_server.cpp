#include "core/gateway/name_server.hpp"

namespace sbx::net {

Task<> NameServer::serve() {
  constexpr std::size_t most_unanswered = 2048;
  std::array<char, 512> packet{};
  for (;;) {
    sockaddr_storage client{};
    socklen_t size = sizeof client;
    const ssize_t got = ::recvfrom(socket_.fd(), packet.data(), packet.size(), 0,
                                   reinterpret_cast<sockaddr*>(&client), &size);
    if (got < 0) {
      co_await socket_.readable();
      continue;
    }
    std::optional<dns::Query> query = dns::parse_query({packet.data(), static_cast<std::size_t>(got)});
    if (query && unanswered_ < most_unanswered) start_task(loop_, answer(std::move(*query), client));
    co_await yield_to_loop();
  }
}

Task<Route> NameServer::best_route(std::string name) {
  Route route;
  route.event.host = name;
  const bool is_denied = rules_.judge(name, 443) == Block::denied;
  route.event.block = is_denied ? Block::denied : Block::not_allowed;
  if (!is_denied && is_host_name(name)) route.event.missing_rule = name;
  if (!is_host_name(name)) co_return route;
  Ports ports = rules_.ports_of(name);
  if (ports.empty() && !is_denied && plan_.unlisted.admits(name, 0)) {
    route.event.block.reset();
    // The question is about a connection, whose port is not known yet.
    if (plan_.unlisted.treatment == UnlistedHosts::record && plan_.unlisted.admits(name, 443)) ports = {443};
  }
  for (const int port : ports) {
    Destination destination{name};
    destination.endpoint.port = port;
    route = co_await router_.route(std::move(destination));
    if (!route.event.block) break;
  }
  co_return route;
}

Task<> NameServer::answer(dns::Query query, sockaddr_storage client) {
  dns::Status status = dns::Status::no_such_name;
  std::optional<Address> address;
  if (query.name == "localhost" || query.name.ends_with(".localhost")) {
    address = loopback_v4();
  } else if (query.type != dns::type_ptr) {
    ++unanswered_;
    Route route;
    try {
      route = co_await best_route(query.name);
    } catch (const std::exception& failure) {
      route.event = {.host = query.name, .error = message_of(failure)};
    }
    --unanswered_;
    if (route.exists()) address = stand_ins_.address_of(query.name);
    if (route.exists() && !address)
      route.event = {
          .host = query.name, .block = Block::overloaded, .error = "too many names were looked up"};
    if (!route.event.block && !route.is_unknown_name) status = dns::Status::failure;
    const bool is_recorded =
        plan_.unlisted.treatment == UnlistedHosts::record && !route.event.missing_rule.empty();
    if (!address || is_recorded) report_once(query, route.event);
    if (plan_.explains && route.event.block == Block::not_allowed && is_host_name(query.name))
      address = stand_ins_.address_of(query.name);
  }
  const std::string packet = dns::answer(query, address ? dns::Status::ok : status, address);
  ::sendto(socket_.fd(), packet.data(), packet.size(), 0, reinterpret_cast<const sockaddr*>(&client),
           sizeof client);
}

// One lookup is a question for each kind of address, so the kind that came first stands for all.
void NameServer::report_once(const dns::Query& query, NetEvent event) {
  constexpr std::size_t most_names = 4096;
  if (reported_types_.size() > most_names) reported_types_.clear();
  event.port = 0;
  if (reported_types_.try_emplace(query.name, query.type).first->second == query.type) report_(event);
}

}  // namespace sbx::net
