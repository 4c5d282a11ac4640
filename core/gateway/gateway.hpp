#pragma once

#include <list>

#include "core/gateway/connection.hpp"
#include "core/gateway/inside.hpp"
#include "core/gateway/name_server.hpp"
#include "core/gateway/refused_watch.hpp"
#include "core/net/gateway_messages.hpp"

namespace sbx::net {

// Listens inside the sandbox and on the published ports, and tells the supervisor of each connection.
class Gateway {
 public:
  Gateway(const GatewayPlan& plan, const ChannelToGateway::Peer& supervisor);

  from_gateway::Authority authority() const;
  // Gives what the user should know, if anything.
  std::string attach(to_gateway::Serve sandbox);
  // Until the supervisor says that the run is over, or has gone.
  void serve();

 private:
  struct Listener {
    Socket socket;
    PublishedPort published;  // none for one inside
  };

  std::string listen_inside();
  void serve_names(Fd socket);
  void listen_at(const Endpoint& endpoint, PublishedPort published = {});

  Task<> keep_accepting(Listener& listener);
  bool accept_one(Listener& listener);
  void take(Fd socket, const Endpoint& endpoint, PublishedPort published = {});
  Task<> carry(std::list<Connection>::iterator connection, Fd socket, Destination destination,
               PublishedPort published);
  Task<std::unique_ptr<Stream>> connect_inside(int port);
  Destination destination_at(const Endpoint& endpoint) const;

  Task<> keep_watching(Socket& watch);
  bool read_refusal(Socket& watch);
  void note_refused(const Endpoint& endpoint);

  Task<bool> serve_supervisor();
  void allow(const std::string& pattern);
  std::string obstacle_to(const HostPattern& host) const;
  Task<> await_end();
  Task<> drain();
  void report(const NetEvent& event) const;

  const GatewayPlan& plan_;
  const ChannelToGateway::Peer& supervisor_;
  Loop loop_{1};
  HostRules rules_;
  StandInAddresses stand_ins_;
  OpenQuestions questions_;
  Router router_;
  Inspection inspection_;
  std::size_t most_connections_;

  std::unique_ptr<Inside> inside_;  // none for a sandbox without a network of its own
  std::vector<Address> servers_addresses_{loopback_v4(), loopback_v6()};
  Fd redirects_;
  Ports taken_ports_;  // where it listens inside
  std::optional<NameServer> name_server_;
  std::list<Listener> listeners_;
  std::list<Socket> watches_;
  std::list<Connection> connections_;
  HostListeners host_listeners_;
  std::map<int, bool> hosts_ports_;  // whether the host listens there
};

}  // namespace sbx::net
