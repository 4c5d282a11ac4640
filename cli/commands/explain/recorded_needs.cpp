#include "cli/commands/explain/recorded_needs.hpp"

#include <set>
#include "core/audit/other_events.hpp"
#include "core/audit/run_event.hpp"
#include "core/net/host_rules.hpp"
#include "core/net/request_rules.hpp"
#include "core/net/summary.hpp"

namespace sbx {
namespace {

class RecordedNeeds {
 public:
  void add(const Json& event) {
    const std::string type = text_field(event, "type");
    if (type == "net") add_connection(connection_in(event));
    if (type == "http") add_request(request_in(event));
    if (type == "denial" && !contains(std::array{"connect", "request"}, text_field(event, "action")))
      others_.push_back(denial_in(event));
  }

  std::vector<Denial> all() const {
    std::vector<Denial> needs = others_;
    for (const auto& [subject, need] : hosts_) {
      if (!(need.was_only_sought && connected_.contains(subject))) needs.push_back(need);
    }
    for (const auto& [rule, need] : rules_) needs.push_back(need);
    return needs;
  }

 private:
  void add_connection(const NetEvent& event) {
    if (event.is_inbound) return;
    const std::string pattern = net::pattern_for(event.host, event.port);
    // A name that does not resolve fails with any policy.
    if (event.port == 0 && !event.block && !event.error.empty()) return;
    if (event.port != 0) connected_.insert(event.host);
    Denial need{"connect", pattern};
    need.was_only_sought = event.port == 0;
    need.reason = event.block       ? cat("blocked (", name_of(*event.block), ')')
                  : event.port == 0 ? "looked up"
                                    : "reached";
    if ((!event.block || event.block == Block::not_allowed) && net::is_host_pattern(pattern)) {
      need.key = "network.allow";
      need.entries = {pattern};
    }
    if (keep_rules(event, pattern)) return;
    const auto [known, is_new] = hosts_.try_emplace(pattern, need);
    if (known->second.was_only_sought || known->second.entries.empty()) known->second = need;
  }

  // All of them, used or not: without one, the policy could allow more than the run's. True if they allow the
  // host.
  bool keep_rules(const NetEvent& event, const std::string& pattern) {
    bool allow_host = false;
    for (const bool is_push : {false, true}) {
      for (const std::string& rule : is_push ? event.push_rules : event.http_rules) {
        rules_[rule] = {.action = "connect",
                        .subject = pattern,
                        .reason = "reached under this rule",
                        .key = is_push ? "network.push" : "network.http",
                        .entries = {rule}};
        const std::string host =
            (is_push ? net::RequestRule::for_push : net::RequestRule::for_http)(rule).allowed_host();
        allow_host = allow_host || net::host_covers(host, net::with_port(event.host, event.port));
      }
    }
    return allow_host;
  }

  void add_request(const HttpEvent& event) {
    if (event.refusal.empty()) return;
    Denial refusal = net::denial_of(event);
    refusal.is_sensitive = true;
    rules_.try_emplace("refused " + (refusal.entries.empty() ? refusal.subject : refusal.entries[0]),
                       refusal);
  }

  std::vector<Denial> others_;
  std::map<std::string, Denial> hosts_, rules_;
  std::set<std::string> connected_;
};

}  // namespace

void add_recorded_needs(Proposal& proposal, const LogReader& log, const Strings& runs) {
  RecordedNeeds needs;
  for (const std::string& run : runs) log.each_event(run, [&needs](const Json& event) { needs.add(event); });
  proposal.add(needs.all());
}

}  // namespace sbx
