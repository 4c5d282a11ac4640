#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/gateway/async.hpp"
#include "core/gateway/open_questions.hpp"
#include "core/gateway/stream.hpp"
#include "core/net/address.hpp"
#include "core/net/gateway_plan.hpp"

namespace sbx::net {

struct Lookup {
  std::vector<Address> addresses;
  std::string error;  // if there are none
  bool is_unknown_name = false;
};

// The host's own resolver, on other threads. An answer serves for a minute.
class Resolver {
 public:
  explicit Resolver(Loop& loop) : loop_(loop) {}

  // A lookup that is OPTIONAL gets a second, and its failure is remembered as long as an answer.
  Task<Lookup> look_up(std::string name, bool is_optional = false);

 private:
  struct Entry;
  std::shared_ptr<Entry> start(const std::string& name);

  Loop& loop_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
  std::size_t running_ = 0;
};

// What the command has asked for: a name, or else an address.
struct Destination {
  std::string name;
  Endpoint endpoint;  // as the command sees it

  std::string host() const;
  std::optional<Block> judged_by(const HostRules& rules) const {
    return name.empty() ? rules.judge(endpoint) : rules.judge(name, endpoint.port);
  }
  // With the entry that would allow it, if it is blocked for the lack of one.
  NetEvent event(std::optional<Block> block) const;
};

struct Route {
  NetEvent event;                   // says why, if there is no way
  std::vector<Endpoint> endpoints;  // those that passed the rules
  const Proxy* proxy = nullptr;
  bool is_unknown_name = false;

  bool exists() const { return !event.block && event.error.empty(); }
};

// Decides where a connection goes, and makes it.
class Router {
 public:
  Router(Loop& loop, const HostRules& rules, const GatewayPlan& plan, OpenQuestions& questions)
      : loop_(loop),
        rules_(rules),
        unlisted_(plan.unlisted),
        proxies_(plan.proxies),
        questions_(questions),
        resolver_(loop) {}

  // May wait for a person's answer, before which nothing is looked up.
  Task<Route> route(Destination destination);
  // To the first that answers. REACHED becomes that one.
  Task<std::unique_ptr<Stream>> dial(std::vector<Endpoint> endpoints, Endpoint& reached);
  // Through a tunnel to HOST and PORT, if IS_TUNNEL.
  Task<std::unique_ptr<Stream>> dial(const Proxy& proxy, bool is_tunnel, std::string host, int port);

 private:
  Task<NetEvent> judge(Destination destination);
  void keep_permitted(Route& route, const std::string& name, const std::vector<Address>& addresses) const;

  Loop& loop_;
  const HostRules& rules_;
  const UnlistedRule& unlisted_;
  const ProxySettings& proxies_;
  OpenQuestions& questions_;
  Resolver resolver_;
};

}  // namespace sbx::net
