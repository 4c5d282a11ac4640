#include "core/network/summary.hpp"

#include "core/base/escape.hpp"
#include "core/network/host_pattern.hpp"

namespace sbx::net {
namespace {

constexpr std::size_t most_hosts = 20, most_rules = 5;

int port_named_in(const Strings& argv, const std::string& host) {
  const std::string line = to_lower(join(argv, " "));
  const std::size_t found = line.find(host + ':');
  if (found == std::string::npos) return 0;
  const std::size_t start = found + host.size() + 1;
  return parse_port(line.substr(start, line.find_first_not_of("0123456789", start) - start)).value_or(0);
}

std::string advice_for(const Strings& rules) {
  std::string flags;
  for (const std::string& rule : rules) flags += " --allow-host " + shell_quote(rule);
  return rules.empty() ? "" : "; to allow it, add" + flags;
}

std::string line_for(const NetEvent& event, Strings rules, const Strings& argv) {
  const std::string host = event.port != 0 ? with_port(event.host, event.port) : event.host;
  if (!event.block) return cat("the connection to ", host, " failed: ", event.error);
  if (event.block == Block::denied) return cat("blocked ", host, ": network.deny covers it");
  if (event.block == Block::private_address)
    return cat("blocked ", host, ": it resolves to ", event.address, ", which is not public",
               advice_for(rules));
  if (event.port == 0 && !rules.empty()) rules = {pattern_for(event.host, port_named_in(argv, event.host))};
  return cat("blocked ", host, event.error.empty() ? "" : ": ", event.error, advice_for(rules));
}

}  // namespace

void Summary::add(const NetEvent& event) {
  if (!event.block && (event.error.empty() || event.is_inbound)) return;
  auto host = std::ranges::find(hosts_, event.host, [](const Host& one) { return one.first.host; });
  if (host == hosts_.end() && hosts_.size() == most_hosts) {
    has_more_ = true;
    return;
  }
  if (host == hosts_.end()) host = hosts_.insert(host, {event});
  if (event.block && !host->first.block) *host = {event};
  if (host->missing_rules.empty() && !event.missing_rule.empty()) *host = {event};
  Strings& rules = host->missing_rules;
  if (!event.missing_rule.empty() && rules.size() < most_rules && !contains(rules, event.missing_rule))
    rules.push_back(event.missing_rule);
}

Strings Summary::lines(const Strings& argv) const {
  Strings lines;
  for (const Host& host : hosts_) lines.push_back(line_for(host.first, host.missing_rules, argv));
  if (has_more_)
    lines.emplace_back("more hosts were blocked or failed; `sbx audit show last` lists them all");
  return lines;
}

}  // namespace sbx::net
