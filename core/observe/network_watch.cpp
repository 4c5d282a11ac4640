#include "core/observe/network_watch.hpp"

#include <sys/socket.h>
#include <sys/utsname.h>

#include "core/net/dns.hpp"
#include "core/net/gateway_plan.hpp"
#include "core/net/host_rules.hpp"
#include "core/net/summary.hpp"
#include "core/net/tcp_table.hpp"

namespace sbx {
namespace {

bool is_this_machine(const std::string& name) {
  utsname machine{};
  ::uname(&machine);
  return name == "localhost" || name.ends_with(".localhost") || name == net::normal_name(machine.nodename);
}

// The gateway's, and those that the kernel picks for a test's own server.
bool is_meant_for_inside(int port, const NetworkPolicy& network) {
  const auto is_allowed_there = [port](const auto& host) { return host.value.ends_with(cat(':', port)); };
  return port < 1024 || port >= 32768 || net::publishes(network, port) ||
         std::ranges::any_of(network.allow, is_allowed_there);
}

}  // namespace

std::optional<Duration> NetworkWatch::add_waits(std::vector<pollfd>& waits) {
  waits.push_back({lookups_.get(), POLLIN, 0});
  return std::chrono::ceil<Duration>(next_look_ - Clock::now());
}

void NetworkWatch::work(std::span<const pollfd> waits) {
  if (waits[0].revents != 0) refuse_lookup();
  if (Clock::now() >= next_look_) look_for_servers();
}

// "No such name" is the one answer that clients do not retry.
void NetworkWatch::refuse_lookup() {
  constexpr std::size_t most_said = 5, most_recorded = 200;
  std::array<char, 512> packet{};
  sockaddr_storage client{};
  socklen_t size = sizeof client;
  const ssize_t got = ::recvfrom(lookups_.get(), packet.data(), packet.size(), 0,
                                 reinterpret_cast<sockaddr*>(&client), &size);
  const auto query =
      got > 0 ? net::dns::parse_query({packet.data(), static_cast<std::size_t>(got)}) : std::nullopt;
  if (!query) return;
  const std::string& name = query->name;
  const bool is_own = is_this_machine(name);
  if (!is_own && query->type != net::dns::type_ptr && net::is_host_name(name) &&
      names_.size() < most_recorded && names_.insert(name).second) {
    const std::string rule = net::pattern_for(name, net::port_named_in(trail_.words(), name));
    observers_.refused({.host = name, .block = Block::not_allowed, .missing_rule = rule});
    if (names_.size() <= most_said)
      observers_.say({"blocked-host", cat("the network is off, so ", name,
                                          " is out of reach; to allow it, add --allow-host ", rule)});
  }
  const std::string answer = is_own ? net::dns::answer(*query, net::dns::Status::ok, net::loopback_v4())
                                    : net::dns::answer(*query, net::dns::Status::no_such_name);
  ::sendto(lookups_.get(), answer.data(), answer.size(), 0, reinterpret_cast<const sockaddr*>(&client), size);
}

// One that has had no client from one look to the next is waiting for somebody outside.
void NetworkWatch::look_for_servers() {
  constexpr std::size_t most_ports = 1000;
  next_look_ = Clock::now() + between_looks;
  if (!looks_for_servers_ || trail_.command_pid() == 0 || settled_ports_.size() > most_ports) return;
  const net::TcpTable table = net::TcpTable::read(cat("/proc/", trail_.command_pid()));
  Strings unreached;
  for (const int port : table.listening) {
    if (is_meant_for_inside(port, spec_.network) || settled_ports_.contains(port)) continue;
    if (!table.connected.contains(port) && !idle_ports_.contains(port)) continue;
    settled_ports_.insert(port);
    if (!table.connected.contains(port)) unreached.push_back(cat(port));
  }
  idle_ports_ = table.listening;
  if (!unreached.empty())
    observers_.say({"unpublished-port", cat("nothing outside the sandbox can reach the server on port ",
                                            some_of(unreached), "; add --publish ", unreached[0])});
}

}  // namespace sbx
