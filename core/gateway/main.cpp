#include <sys/prctl.h>

#include <csignal>

#include "core/gateway/agent.hpp"
#include "core/gateway/confinement.hpp"
#include "core/gateway/gateway.hpp"

int main(int argc, char** argv) {
  using namespace sbx;
  using namespace sbx::net;
  ::prctl(PR_SET_DUMPABLE, 0);
  if (argc != 1) return exit_code::cannot_start;
  ::prctl(PR_SET_NAME, argv[0]);
  std::signal(SIGPIPE, SIG_IGN);
  if (argv[0] == agent_process_name) serve_as_agent();
  const ChannelToGateway::Peer supervisor{Fd(STDIN_FILENO)};
  try {
    const std::optional<GatewayPlan> plan = supervisor.receive_only<GatewayPlan>();
    if (!plan) ::_exit(0);
    // Never destroyed: its threads last until the process ends.
    auto& gateway = *new Gateway(*plan, supervisor);
    const std::string shortfall = confine_files();
    if (plan->opens_tls()) supervisor.send(gateway.authority());
    auto serve = supervisor.receive_only<to_gateway::Serve>();
    if (!serve) ::_exit(0);
    const std::string notice = gateway.attach(std::move(*serve));
    confine_system_calls();
    supervisor.send(
        from_gateway::Serving{cat(shortfall, shortfall.empty() || notice.empty() ? "" : "; ", notice)});
    gateway.serve();
    ::_exit(0);
  } catch (const std::exception& failure) {
    fail_set_up(supervisor, failure);
  }
}
