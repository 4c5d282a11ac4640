#include "core/gateway/gateway.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include "core/gateway/java_store.hpp"
#include "core/gateway/redirects.hpp"
#include "core/gateway/refused_watch.hpp"
#include "core/ipc/pack.hpp"
#include "core/sys/privileges.hpp"

namespace sbx::net {
namespace {

using namespace std::chrono_literals;

bool is_on_loopback(const HostPattern& host) {
  return host.name == "localhost" || (host.name.empty() && host.network.base.is_loopback());
}

std::size_t room_for_connections() {
  constexpr rlim_t most = 4096, reserve = 256;
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  return std::min(most, (std::max(files.rlim_max, 2 * reserve) - reserve) / 2);
}

}  // namespace

Gateway::Gateway(const GatewayPlan& plan, const ChannelToGateway::Peer& supervisor)
    : plan_(plan),
      supervisor_(supervisor),
      rules_(plan.allow, plan.deny, plan.pins),
      stand_ins_(rules_, plan.unlisted.treatment != UnlistedHosts::block),
      questions_(loop_, supervisor),
      router_(loop_, rules_, plan, questions_),
      inspection_(plan, supervisor),
      most_connections_(room_for_connections()) {}

from_gateway::Authority Gateway::authority() const {
  const std::string certificate = inspection_.authority->certificate_pem();
  return {certificate, plan_.has_request_rules() ? java_trust_store(certificate + plan_.trusted_roots) : ""};
}

std::string Gateway::attach(to_gateway::Serve sandbox) {
  for (const PublishedPort& port : plan_.published) {
    for (const Address& address : {loopback_v4(), loopback_v6()}) listen_at({address, port.outside}, port);
  }
  std::string notice;
  if (sandbox.network_namespace) {
    inside_ = std::make_unique<Inside>(sandbox.network_namespace);
    inside_->run([&] {
      if (plan_.serves_command) notice = listen_inside();
      drop_privileges(std::nullopt);
    });
  } else {
    servers_addresses_ = std::move(sandbox.aliases);
    if (plan_.serves_command) serve_names(std::move(sandbox.lookups));
  }
  drop_privileges(std::nullopt);
  return notice;
}

void Gateway::listen_at(const Endpoint& endpoint, PublishedPort published) {
  Fd socket = bound_socket(endpoint, SOCK_STREAM);
  if (!socket && endpoint.family() == AF_INET6 && (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL)) return;
  if (!socket && published.outside != 0) {
    throw system_error(cat("publish port ", endpoint.port), errno,
                       errno == EACCES ? cat("use a port above 1023, as in --publish 8080:", published.inside)
                                       : cat("stop what listens there, or use another port, as in --publish ",
                                             endpoint.port == 8080 ? 8081 : 8080, ':', published.inside));
  }
  if (!socket) throw system_error(cat("listen on port ", endpoint.port, " in the sandbox"), errno);
  listeners_.push_back({Socket(loop_, std::move(socket)), published});
}

void Gateway::serve_names(Fd socket) {
  if (!socket) throw system_error("serve names in the sandbox", errno);
  set_option(socket.get(), SOL_SOCKET, SO_RCVBUF, 4 << 20);
  name_server_.emplace(loop_, std::move(socket), rules_, stand_ins_, router_, plan_,
                       [this](const NetEvent& event) { report(event); });
}

std::string Gateway::listen_inside() {
  claim_all_addresses();
  serve_names(bound_socket({loopback_v4(), dns::port}, SOCK_DGRAM));
  for (const int family : {AF_INET, AF_INET6}) {
    Fd watch = watch_refusals(family);
    if (!watch && family == AF_INET) throw system_error("watch for refused connections", errno);
    if (watch) watches_.emplace_back(loop_, std::move(watch));
  }

  redirects_ = redirect_connections(rules_, stand_ins_);
  taken_ports_ = redirects_ ? Ports{gateway_port} : Ports(web_ports.begin(), web_ports.end());
  for (const std::string& text : redirects_ ? Strings() : plan_.allow) {
    const HostPattern pattern = HostPattern::parse(text).value();
    if (!is_on_loopback(pattern) && pattern.port != 0) taken_ports_.insert(pattern.port);
  }
  Strings missed;
  for (const int port : taken_ports_) {
    for (const Address& any : {Address::from_v4(0), Address()}) listen_at({any, port});
    if (port >= 1024) missed.push_back(cat(port));
  }
  for (const Endpoint& endpoint : rules_.loopback_endpoints()) {
    if (!taken_ports_.contains(endpoint.port)) listen_at(endpoint);
  }
  if (!redirects_ && stand_ins_.is_all_open())
    return "this kernel has no nftables NAT, so unlisted hosts can be reached only on ports 80 and 443";
  return missed.empty()
             ? ""
             : cat("this kernel has no nftables NAT, so the command's own servers cannot use port ",
                   join(missed, ", "));
}

void Gateway::serve() {
  if (plan_.opens_tls()) inspection_.client.prepare();
  if (name_server_) start_task(loop_, name_server_->serve());
  for (Listener& listener : listeners_) start_task(loop_, keep_accepting(listener));
  for (Socket& watch : watches_) start_task(loop_, keep_watching(watch));
  start_task(loop_, await_end());
  loop_.run();
}

Task<> Gateway::keep_accepting(Listener& listener) {
  for (;;) {
    co_await listener.socket.readable();
    while (accept_one(listener)) co_await yield_to_loop();
    // Out of descriptors or memory, with the connection still waiting.
    if (errno != EAGAIN) co_await sleep_until(Clock::now() + 10ms);
  }
}

bool Gateway::accept_one(Listener& listener) {
  Fd socket(::accept4(listener.socket.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket) return false;
  const Endpoint endpoint = original_destination(socket.get());
  take(std::move(socket), endpoint, listener.published);
  return true;
}

void Gateway::take(Fd socket, const Endpoint& endpoint, PublishedPort published) {
  if (connections_.size() < most_connections_) {
    return start_task(loop_, carry(connections_.emplace(connections_.end()), std::move(socket),
                                   destination_at(endpoint), published));
  }
  NetEvent event = destination_at(endpoint).event(Block::overloaded);
  event.error = cat("there are already ", most_connections_, " connections");
  event.is_inbound = published.outside != 0;
  Stream(loop_, std::move(socket)).reset();
  report(event);
}

Task<> Gateway::carry(std::list<Connection>::iterator connection, Fd socket, Destination destination,
                      PublishedPort published) {
  auto accepted = std::make_unique<Stream>(loop_, std::move(socket));
  if (published.outside == 0) {
    co_await connection->carry_out(std::move(accepted), destination, router_, inspection_);
  } else {
    std::unique_ptr<Stream> server = co_await connect_inside(published.inside);
    co_await connection->carry_in(std::move(accepted), std::move(server), published.outside);
  }
  report(connection->conclude());
  connections_.erase(connection);
}

Task<std::unique_ptr<Stream>> Gateway::connect_inside(int port) {
  for (const Address& address : servers_addresses_) {
    const Endpoint endpoint{address, port};
    Fd socket;
    const auto make = [&] { socket = new_socket(endpoint.family(), SOCK_STREAM); };
    inside_ ? inside_->run(make) : make();
    if (!socket) continue;
    try {
      auto stream = std::make_unique<Stream>(loop_, std::move(socket));
      co_await stream->connect(endpoint, after(30s));
      co_return stream;
    } catch (const Error&) {
      // The server may be on the other one.
    }
  }
  co_return nullptr;
}

Destination Gateway::destination_at(const Endpoint& endpoint) const {
  return {stand_ins_.name_at(endpoint.address), endpoint};
}

Task<> Gateway::keep_watching(Socket& watch) {
  for (;;) {
    co_await watch.readable();
    while (read_refusal(watch)) co_await yield_to_loop();
  }
}

bool Gateway::read_refusal(Socket& watch) {
  const std::optional<Endpoint> endpoint = next_refused(watch.fd());
  if (endpoint) note_refused(*endpoint);
  return endpoint.has_value();
}

void Gateway::note_refused(const Endpoint& endpoint) {
  const int port = endpoint.port;
  // Whoever wants localhost goes on to its other address.
  if (endpoint.address == own_address() || endpoint.address == loopback_v6()) return;
  // A closed port of the sandbox's own is news only if the host has a server there.
  if (endpoint.address.is_loopback()) {
    const auto [known, is_new] = hosts_ports_.try_emplace(port);
    if (is_new)
      known->second = std::ranges::count(plan_.published, port, &PublishedPort::outside) == 0 &&
                      host_listeners_.include(port);
    if (!known->second) return;
  }
  const Destination destination = destination_at(endpoint);
  report(destination.event(destination.judged_by(rules_).value_or(Block::not_allowed)));
}

// Until the run is over. Tells whether the supervisor lives.
Task<bool> Gateway::serve_supervisor() {
  Socket channel(loop_, Fd(::fcntl(supervisor_.fd(), F_DUPFD_CLOEXEC, 0)));
  for (;;) {
    if (!supervisor_.has_message()) co_await channel.readable();
    std::optional<to_gateway::Message> message = supervisor_.receive();
    if (!message || std::holds_alternative<to_gateway::Finish>(*message)) co_return message.has_value();
    if (auto* connection = std::get_if<to_gateway::Carry>(&*message)) {
      connection->socket ? take(std::move(connection->socket), connection->destination)
                         : note_refused(connection->destination);
    }
    if (const auto* host = std::get_if<to_gateway::Allow>(&*message)) allow(host->pattern);
    if (const auto* refusal = std::get_if<to_gateway::Refuse>(&*message)) questions_.refuse(*refusal);
    co_await yield_to_loop();
  }
}

void Gateway::allow(const std::string& pattern) {
  const std::string obstacle = obstacle_to(HostPattern::parse(pattern).value());
  supervisor_.send(from_gateway::Allowed{pattern, obstacle});
  if (!obstacle.empty()) return questions_.refuse({pattern, Block::not_allowed, obstacle});
  rules_.allow(pattern);
  questions_.allow(pattern);
}

// By now the gateway has given up what it takes to listen, or to change the kernel's rules.
std::string Gateway::obstacle_to(const HostPattern& host) const {
  if (!inside_) return {};
  if (is_on_loopback(host)) return "the sandbox's loopback cannot be changed once it runs";
  if (!redirects_)
    return host.port == 0 || taken_ports_.contains(host.port) ? ""
                                                              : "without nftables NAT, no port can be added";
  return host.name.empty() && !stand_ins_.is_all_open() ? "only a name can be added to a running allowlist"
                                                        : "";
}

Task<> Gateway::await_end() {
  const bool supervisor_lives = co_await serve_supervisor();
  questions_.refuse_all("the run ended before anybody allowed it");
  for (Listener& listener : listeners_) {
    while (listener.published.outside == 0 && accept_one(listener)) co_await yield_to_loop();
  }
  for (Socket& watch : watches_) {
    while (read_refusal(watch)) co_await yield_to_loop();
  }
  if (supervisor_lives) co_await drain();
  for (Connection& connection : connections_) {
    connection.give_up();
    if (const NetEvent event = connection.conclude(); !event.host.empty()) report(event);
  }
  supervisor_.send(from_gateway::Finished{});
  loop_.stop();
}

// What the command wrote just before it ended still goes out, for as long as the other side takes it.
Task<> Gateway::drain() {
  Clock::time_point last_progress = Clock::now();
  for (Bytes before = 0; !std::ranges::all_of(connections_, &Connection::has_sent_all);) {
    Bytes progress = 0, unsent = 0;
    for (const Connection& connection : connections_) {
      progress += connection.event().sent;
      unsent += connection.unsent();
    }
    if (std::exchange(before, progress) != progress) last_progress = Clock::now();
    if (Clock::now() - last_progress > (unsent > 0 ? 30s : 2s) || supervisor_.has_message()) break;
    co_await sleep_until(Clock::now() + 1ms);
  }
}

void Gateway::report(const NetEvent& event) const { supervisor_.send(event); }

}  // namespace sbx::net
