#include "core/net/summary.hpp"

#include "core/base/escape.hpp"
#include "core/net/host_rules.hpp"

namespace sbx::net {
namespace {

constexpr std::size_t most_hosts = 20, most_rules = 5;

std::string reason_of(const NetEvent& event) {
  if (event.block == Block::denied) return "network.deny covers it";
  if (event.block == Block::private_address)
    return cat("it resolves to ", event.address, ", which is not public");
  return event.error;
}

Denial denial_of(const NetEvent& event, Strings rules, const Strings& argv) {
  if (event.block == Block::not_allowed && event.port == 0 && !rules.empty())
    rules = {pattern_for(event.host, port_named_in(argv, event.host))};
  Denial denial{"connect", event.port != 0 ? with_port(event.host, event.port) : event.host};
  denial.reason = reason_of(event);
  denial.key = rules.empty() ? "" : "network.allow";
  denial.entries = std::move(rules);
  return denial;
}

}  // namespace

std::string line_for(const Denial& denial) {
  return cat("blocked ", denial.subject, denial.reason.empty() ? "" : ": ", denial.reason,
             denial.entries.empty() ? "" : "; to allow it, add ", shell_join(denial.flags()));
}

std::string line_for(const NetEvent& blocked) {
  return line_for(
      denial_of(blocked, blocked.missing_rule.empty() ? Strings() : Strings{blocked.missing_rule}, {}));
}

int port_named_in(const Strings& argv, const std::string& host) {
  const std::string line = to_lower(join(argv, " "));
  const std::size_t found = line.find(host + ':');
  if (found == std::string::npos) return 0;
  const std::size_t start = found + host.size() + 1;
  return parse_port(line.substr(start, line.find_first_not_of("0123456789", start) - start)).value_or(0);
}

Denial denial_of(const HttpEvent& event) {
  Denial denial{"request", cat(event.method, ' ', pattern_for(event.host, event.port), event.path)};
  denial.reason = event.refusal;
  denial.is_sensitive = event.method != "GET" || event.is_by_push_rule;
  if (!event.program.empty()) denial.programs = {event.program};
  if (event.missing_rule.empty()) return denial;
  denial.key = event.is_by_push_rule ? "network.push" : "network.http";
  denial.entries = {event.missing_rule};
  return denial;
}

void Summary::add_request(const HttpEvent& event) {
  const auto is_alike = [&event](const HttpEvent& other) {
    return other.refusal == event.refusal && other.missing_rule == event.missing_rule;
  };
  if (event.refusal.empty() || std::ranges::any_of(requests_, is_alike)) return;
  requests_.size() < most_rules ? requests_.push_back(event) : void(has_more_requests_ = true);
}

void Summary::add(const NetEvent& event) {
  if (!event.block && (event.error.empty() || event.is_inbound)) return;
  auto host = std::ranges::find(hosts_, event.host, [](const Host& one) { return one.first.host; });
  if (host == hosts_.end() && hosts_.size() == most_hosts) {
    has_more_ = true;
    return;
  }
  if (host == hosts_.end()) host = hosts_.insert(host, {event});
  // A connection says more than the lookup before it.
  if (event.block && (!host->first.block || (host->first.port == 0 && event.port != 0))) *host = {event};
  if (host->missing_rules.empty() && !event.missing_rule.empty()) *host = {event};
  if (event.port == 0 && host->first.port != 0) return;
  Strings& rules = host->missing_rules;
  if (!event.missing_rule.empty() && rules.size() < most_rules && !contains(rules, event.missing_rule))
    rules.push_back(event.missing_rule);
}

Notices Summary::notices(const Strings& argv, bool with_blocked) const {
  Notices all;
  for (const Host& host : hosts_) {
    const Denial denial = denial_of(host.first, host.missing_rules, argv);
    if (!host.first.block)
      all.push_back(
          {"failed-connection", cat("the connection to ", denial.subject, " failed: ", denial.reason)});
    if (host.first.block && with_blocked) all.push_back({"blocked-host", line_for(denial)});
  }
  for (const HttpEvent& request : with_blocked ? requests_ : std::vector<HttpEvent>())
    all.push_back({"blocked-request", line_for(denial_of(request))});
  if (has_more_requests_)
    all.push_back({"blocked-request", "more requests were blocked; `sbx audit show last` lists them all"});
  if (has_more_)
    all.push_back(
        {"blocked-host", "more hosts were blocked or failed; `sbx audit show last` lists them all"});
  return all;
}

std::vector<Denial> Summary::denials(const Strings& argv,
                                     const std::function<Strings(int)>& programs_at) const {
  std::vector<Denial> all;
  for (const Host& host : hosts_) {
    if (!host.first.block) continue;
    Denial& denial = all.emplace_back(denial_of(host.first, host.missing_rules, argv));
    if (denial.reason.empty()) denial.reason = "not an allowed host";
    denial.programs = programs_at(host.first.port);
  }
  for (const HttpEvent& request : requests_) all.push_back(denial_of(request));
  return all;
}

}  // namespace sbx::net
