#pragma once

#include <list>

#include "core/model/backend.hpp"
#include "core/observe/tracer.hpp"
#include "core/session/sessions.hpp"

namespace sbx::session {

// A run's side of the session that it has joined. Its sandbox is the session's, and what a tracer and a
// gateway would tell it comes from the keeper.
class Member final : public Service {
 public:
  // Nothing if that keeper is gone or going.
  static std::unique_ptr<Member> join(ChannelToKeeper keeper);
  Member(ChannelToKeeper keeper, from_keeper::Welcome welcome);

  const SharedSandbox shared;
  std::vector<Caveat> caveats() const;
  // SPEC's environment is what the run would get of its caller's.
  std::unique_ptr<Sandbox> start(const SandboxSpec& spec);

  struct Observers {
    Tracer::Observers calls;
    std::function<void(const NetEvent&)> connection;
    std::function<void(const HttpEvent&)> request;
    std::function<void(const HostQuestion&)> question;
    std::function<void(const CredentialEvent&)> credential;
    std::function<void(const Notice&)> notice;
  };
  Observers observers;

  void answer(const HostAnswer& answer) const { keeper_.send(answer); }
  // Once the command has ended. Gives what the keeper has to say of it.
  Notices leave(bool has_failed, std::vector<Fd> outputs);

  void started() override { started_ = Clock::now(); }
  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;

 private:
  using Clock = std::chrono::steady_clock;
  class JoinedLauncher;

  void receive();
  void take(from_keeper::Trapped& trapped);

  ChannelToKeeper keeper_;
  ChannelToSpawner spawner_;
  std::list<std::function<bool()>> unanswered_;
  std::optional<Notices> farewell_;
  pid_t init_ = 0;
  Duration timeout_{};
  Clock::time_point started_;
};

}  // namespace sbx::session
