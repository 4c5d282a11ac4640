#pragma once

#include "core/audit/run_recorder.hpp"
#include "core/model/backend.hpp"
#include "core/net/gateway_process.hpp"
#include "core/net/summary.hpp"

namespace sbx {

// The caller's shell may have expanded a secret's variable, and other variables may hold the same value.
void replace_secret(SandboxSpec& spec, const std::string& value, const std::string& stand_in);

// A run's gateway: what the sandbox must show for it, and what it reports.
class NetworkAccess {
 public:
  // Starts the gateway, and adjusts SPEC.
  NetworkAccess(std::string_view program, const net::GatewayPlan& plan, SandboxSpec& spec,
                const RunFacts& facts, RunRecorder& recorder);

  // False if the sandbox can have no gateway, which its backend has declared as a gap.
  bool attach(Sandbox& sandbox);
  Service& service() { return gateway_; }
  const net::Summary& summary() const { return summary_; }

 private:
  net::Summary summary_;
  net::GatewayProcess gateway_;
};

}  // namespace sbx
