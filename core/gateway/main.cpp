#include <sys/prctl.h>

#include <csignal>

#include "core/gateway/gateway.hpp"
#include "core/ipc/pack.hpp"
#include "core/net/gateway_process.hpp"
#include "core/sys/files.hpp"

int main() {
  using namespace sbx;
  ::prctl(PR_SET_DUMPABLE, 0);
  ::prctl(PR_SET_NAME, "sandbox-gateway");
  std::signal(SIGPIPE, SIG_IGN);
  close_descriptors(net::gateway_channel + 1);
  const Channel supervisor(net::gateway_channel);
  const auto next_descriptor = [&supervisor] {
    std::optional<Message> message = supervisor.receive();
    if (!message) ::_exit(0);
    return std::move(message->descriptor);
  };
  try {
    const auto plan = unpack<net::GatewayPlan>(read_all(next_descriptor().get(), 64 << 20).value_or(""));
    // Never destroyed: its threads last until the process ends.
    auto& gateway = *new net::Gateway(plan, supervisor);
    if (!plan.secrets.empty())
      supervisor.send({.kind = Message::Kind::ready, .text = gateway.authority_pem()});
    supervisor.send({.kind = Message::Kind::ready, .text = gateway.attach(next_descriptor())});
    gateway.serve();
    ::_exit(0);
  } catch (const std::exception& failure) {
    fail_set_up(supervisor, failure);
  }
}
