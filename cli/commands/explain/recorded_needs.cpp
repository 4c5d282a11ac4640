#include "cli/commands/explain/recorded_needs.hpp"

#include <set>
#include "core/audit/other_events.hpp"
#include "core/audit/run_event.hpp"
#include "core/net/host_rules.hpp"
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
      // A host's own entry would allow more than its rules do, once they are left out.
      if (!ruled_hosts_.contains(subject) && !(need.was_only_sought && connected_.contains(subject)))
        needs.push_back(need);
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
    const auto [known, is_new] = hosts_.try_emplace(pattern, need);
    if (known->second.was_only_sought || known->second.entries.empty()) known->second = need;
  }

  void add_request(const HttpEvent& event) {
    if (event.rule.empty() && event.refusal.empty()) return;
    ruled_hosts_.insert(net::pattern_for(event.host, event.port));
    Denial need = net::denial_of(event);
    need.is_sensitive = !event.refusal.empty();
    if (event.refusal.empty()) {
      need.reason = "allowed";
      need.key = event.is_by_push_rule ? "network.push" : "network.http";
      need.entries = {event.rule};
    }
    rules_.try_emplace(need.entries.empty() ? need.subject : need.entries[0], need);
  }

  std::vector<Denial> others_;
  std::map<std::string, Denial> hosts_, rules_;
  std::set<std::string> connected_, ruled_hosts_;
};

}  // namespace

void add_recorded_needs(Proposal& proposal, const LogReader& log, const Strings& runs) {
  RecordedNeeds needs;
  for (const std::string& run : runs) log.each_event(run, [&needs](const Json& event) { needs.add(event); });
  proposal.add(needs.all());
}

}  // namespace sbx
