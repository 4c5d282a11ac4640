#include "core/run/network_access.hpp"

#include "core/base/messages.hpp"
#include "core/net/inside_files.hpp"

namespace sbx {

void replace_secret(SandboxSpec& spec, const std::string& value, const std::string& stand_in) {
  // A shorter value turns up in arguments by chance.
  constexpr std::size_t shortest_replaced = 8;
  if (value.size() < shortest_replaced) return;
  for (std::string& word : spec.argv) word = replace_all(word, value, stand_in);
  for (auto& [name, held] : spec.environment) held = replace_all(held, value, stand_in);
}

NetworkAccess::NetworkAccess(std::string_view program, const net::GatewayPlan& plan, SandboxSpec& spec,
                             const RunFacts& facts, RunRecorder& recorder)
    : gateway_(program, plan, [this, &facts, &recorder](const NetEvent& event) {
        recorder.queue_net(facts, event);
        summary_.add(event);
      }) {
  spec.gateway.is_wanted = true;
  if (plan.serves_command) net::direct_lookups_to_gateway(spec);
  for (const net::Secret& secret : plan.secrets) {
    spec.environment.erase(secret.name);
    spec.gateway.variables[secret.name] = secret.stand_in;
    replace_secret(spec, secret.value, secret.stand_in);
  }
  if (!plan.secrets.empty()) net::trust_inside(spec, gateway_.await_authority());
}

bool NetworkAccess::attach(Sandbox& sandbox) {
  Fd network = sandbox.take_network();
  if (!network) return false;
  if (const std::string notice = gateway_.attach(std::move(network)); !notice.empty()) note(notice);
  return true;
}

}  // namespace sbx
