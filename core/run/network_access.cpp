#include "core/run/network_access.hpp"

#include "core/base/messages.hpp"
#include "core/network/inside_files.hpp"
#include "core/network/trusted_roots.hpp"

namespace sbx {
namespace {

// The caller's shell may have expanded the variable, and other variables may hold the same value.
void put_stand_in(SandboxSpec& spec, const net::Secret& secret) {
  // A shorter value turns up in arguments by chance.
  constexpr std::size_t shortest_replaced = 8;
  spec.environment.erase(secret.name);
  spec.gateway.variables[secret.name] = secret.stand_in;
  if (secret.value.size() < shortest_replaced) return;
  for (std::string& word : spec.argv) word = replace_all(word, secret.value, secret.stand_in);
  for (auto& [name, value] : spec.environment) value = replace_all(value, secret.value, secret.stand_in);
}

}  // namespace

NetworkAccess::NetworkAccess(std::string_view program, const net::GatewayPlan& plan, SandboxSpec& spec,
                             const RunFacts& facts, RunRecorder& recorder)
    : gateway_(program, plan, [this, &facts, &recorder](const NetEvent& event) {
        recorder.queue_net(facts, event);
        summary_.add(event);
      }) {
  spec.gateway.is_wanted = true;
  if (plan.serves_command) net::direct_lookups_to_gateway(spec);
  for (const net::Secret& secret : plan.secrets) put_stand_in(spec, secret);
  if (!plan.secrets.empty()) net::trust_inside(spec, gateway_.await_authority());
}

bool NetworkAccess::attach(Sandbox& sandbox) {
  Fd network = sandbox.take_network();
  if (!network) return false;
  if (const std::string notice = gateway_.attach(std::move(network)); !notice.empty()) note(notice);
  return true;
}

}  // namespace sbx
