#pragma once

#include "core/gateway/http_exchange.hpp"
#include "core/gateway/opening.hpp"
#include "core/gateway/router.hpp"
#include "core/gateway/tls.hpp"
#include "core/net/gateway_messages.hpp"

namespace sbx::net {

// What reading a connection takes, for the hosts that have secrets, logins or rules for requests.
struct Inspection {
  Inspection(const GatewayPlan& plan, const ChannelToGateway::Peer& listener);
  HttpTerms terms_for(const Destination& destination, int client_port) const;

  const ChannelToGateway::Peer& supervisor;
  const bool explains;
  std::vector<std::pair<const Secret*, HostRules>> secrets;
  std::vector<std::pair<const Login*, HostRules>> logins;
  RequestRules rules;
  std::optional<RunAuthority> authority;
  TlsClient client;
};

// One connection between the inside and the outside, from its start to its event.
class Connection {
 public:
  Task<> carry_out(std::unique_ptr<Stream> inside, Destination destination, Router& router,
                   Inspection& inspection);
  // INSIDE is null if nothing listens there.
  Task<> carry_in(std::unique_ptr<Stream> outside, std::unique_ptr<Stream> inside, int port);

  // Whether nothing that the command has written is still on its way.
  bool has_sent_all() const { return has_sent_all_; }
  Bytes unsent() const;
  // If some is, the other side gets a reset, so that it does not take a part for the whole.
  void give_up();
  NetEvent event() const;
  // Reports its requests that got no answer, and gives its event.
  NetEvent conclude();

 private:
  Task<> connect(Route route, Router& router, Inspection& inspection, HttpTerms terms);
  Task<Opening> read_clients_opening();
  Task<bool> starts_with_http();
  Task<> pump_out(bool checks_opening);
  Task<> pump_in();
  Task<> answer_refused_request();
  Task<> say_why_blocked();
  Task<> close_with(std::string last_words);
  Task<> pump(Stream& from, Stream& to, Filter* filter);
  void abort(const std::exception& failure);

  std::unique_ptr<Stream> inside_, outside_;
  std::optional<HttpExchange> http_;
  bool may_carry_secrets_ = false;
  NetEvent event_;
  Clock::time_point started_ = Clock::now();
  bool has_sent_all_ = false;
  bool is_aborted_ = false;
  bool is_writing_in_ = false, has_received_all_ = false, has_left_server_ = false;
};

}  // namespace sbx::net
