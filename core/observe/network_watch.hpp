#pragma once

#include <chrono>
#include <functional>
#include <set>

#include "core/model/sandbox_spec.hpp"
#include "core/model/service.hpp"
#include "core/observe/trail.hpp"

namespace sbx {

// Says at once, while the command runs, what its private network keeps from it: hosts, and clients for its
// servers.
class NetworkWatch final : public Service {
 public:
  struct Observers {
    std::function<void(const NetEvent&)> refused;
    std::function<void(Notice)> say;
  };
  // Every lookup that arrives at LOOKUPS is refused. It may be closed.
  NetworkWatch(const SandboxSpec& spec, const Trail& trail, Fd lookups, Observers observers)
      : spec_(spec), trail_(trail), lookups_(std::move(lookups)), observers_(std::move(observers)) {}

  // For a command on the host's loopback, whose servers anybody can reach.
  void overlook_servers() { looks_for_servers_ = false; }
  // So that each is named again.
  void forget_names() { names_.clear(); }

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Duration between_looks{1500};

  void refuse_lookup();
  void look_for_servers();

  const SandboxSpec& spec_;
  const Trail& trail_;
  Fd lookups_;
  Observers observers_;
  bool looks_for_servers_ = true;
  std::set<std::string> names_;
  std::set<int> idle_ports_, settled_ports_;
  Clock::time_point next_look_ = Clock::now() + between_looks;
};

}  // namespace sbx
