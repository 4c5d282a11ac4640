#pragma once

#include <sys/resource.h>
#include "core/broker/inner_rules.hpp"
#include "core/broker/sockets.hpp"
#include "core/broker/system_v.hpp"
#include "core/model/backend.hpp"
#include "core/observe/tracer.hpp"

namespace sbx::broker {

// Gives a command without namespaces what those would: a loopback, sockets and System V IPC of its own, and
// its view of the files. Landlock and the filters refuse the command all of that; the supervisor acts for it,
// with no more rights than the command has, and on its own copy of the arguments.
class Broker final : public Service {
 public:
  // GATEWAY may be null.
  Broker(const SandboxSpec& spec, const BrokerPlan& plan, const SharedLoopback& loopback,
         net::GatewayProcess* gateway);
  ~Broker() override;

  // For every trapped call. TRACER sees execs, and those calls on files that it wants.
  SeccompListener::Handlers handlers(Tracer& tracer, bool traces_writes);
  // $HOME names the private home by its own path. What lies there stands for the same in the real one.
  std::string as_at_home(const std::string& path) const;
  // What the process finds at PATH.
  std::optional<struct stat> status_inside(pid_t pid, const std::string& path);

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;

  // Once the command has ended: adds what only the broker knows.
  void amend(Completion& completion);
  Notices notices(bool has_failed) const;
  std::optional<Notice> notice_of_readable_programs() const;
  // So that the next run of a session hears only of its own.
  void forget_notices();

 private:
  template <typename Work>
  void as_command(const Work& work);
  void handle_exec(Notification exec, Tracer& tracer);
  void handle_file(Notification call);
  void handle_socket(Notification call);
  void keep_readable(Notification& call);

  rlimit descriptors_{};
  RunState run_;
  InnerRules inner_rules_{run_};
  WaitingCalls waiting_;
  FileBroker files_;
  SocketBroker sockets_;
  SystemV system_v_;
  std::set<std::string> kept_readable_;
};

}  // namespace sbx::broker
