#pragma once

#include <functional>

#include "core/gateway/router.hpp"
#include "core/net/dns.hpp"
#include "core/net/stand_in_addresses.hpp"

namespace sbx::net {

// Answers the command's lookups with stand-in addresses. Only a name that may be reached without asking is
// looked up outside.
class NameServer {
 public:
  using Report = std::function<void(const NetEvent&)>;

  NameServer(Loop& loop, Fd socket, const HostRules& rules, StandInAddresses& stand_ins, Router& router,
             const GatewayPlan& plan, Report report)
      : loop_(loop),
        socket_(loop, std::move(socket)),
        rules_(rules),
        stand_ins_(stand_ins),
        router_(router),
        plan_(plan),
        report_(std::move(report)) {}

  Task<> serve();

 private:
  Task<> answer(dns::Query query, sockaddr_storage client);
  Task<Route> best_route(std::string name);
  void report_once(const dns::Query& query, NetEvent event);

  Loop& loop_;
  Socket socket_;
  const HostRules& rules_;
  StandInAddresses& stand_ins_;
  Router& router_;
  const GatewayPlan& plan_;
  Report report_;
  std::size_t unanswered_ = 0;
  std::map<std::string, std::size_t> reported_types_;
};

}  // namespace sbx::net
