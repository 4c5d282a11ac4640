#pragma once

#include <csignal>
#include <deque>
#include <list>
#include <set>

#include "core/observe/tracer.hpp"
#include "core/session/sessions.hpp"

namespace sbx::session {

// The keeper is the supervisor of the session's own run, with the one listener, broker and gateway. This is
// its side of the runs that join: each is told of the calls of its own processes, and answers them. Those of
// processes that were left behind stay with the keeper.
class Keeper final : public Service {
 public:
  struct Settings {
    from_keeper::Description description;
    std::string sandbox;  // a packed SharedSandbox
    Duration idle{};
    bool has_gateway = false;
  };
  Keeper(const Directory& directory, Fd spawner, Settings settings);

  std::function<void()> on_answer, on_join;
  std::function<void(const HostAnswer&)> on_host_answer;
  std::function<Notices(bool has_failed)> take_notices;

  // Each gives nothing for a process of no run.
  std::optional<Answer> forward(const ExecCall& call);
  std::optional<Answer> forward(const FileWrite& write);
  void forward_missed(pid_t pid, const std::string& path);
  // True once, for an exec that a run has answered.
  bool has_forwarded(const ExecCall& call) { return forwarded_.erase(call.id) > 0; }
  // For what cannot be traced to a process: it goes to the newest run. False if there is none.
  bool tell(from_keeper::Message message);

  // Once its sandbox has ended. WHY is for the next run, unless the session was told to end.
  void close(const std::string& why);
  bool was_told_to_end() const { return fate_.has_value(); }

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;
  int next_signal() override { return std::exchange(signal_, 0); }
  // A command has stopped the spawner.
  void pause() override { signal_ = SIGCONT; }

 private:
  using Clock = std::chrono::steady_clock;
  using Ticket = std::shared_ptr<std::optional<bool>>;

  struct Member {
    ChannelToMember channel;
    std::deque<from_keeper::Message> unsent;  // it may be stopped, and must not stop the others
    bool has_joined = false, is_gone = false;
    pid_t init = 0;
    std::map<std::int64_t, std::int64_t> exec_ids;  // the run's own, by the keeper's
    std::map<std::int64_t, Ticket> tickets;
    std::optional<std::pair<Clock::time_point, bool>> farewell;  // when, and whether it has failed

    void send(from_keeper::Message message);
    void flush();
  };

  Member* member_of(pid_t pid);
  Answer ask(Member& member, std::variant<ExecCall, FileWrite> call);
  void receive(Member& member);
  void release(Member& member);
  void end(std::string fate);
  bool is_idle() const { return std::ranges::none_of(members_, &Member::has_joined); }

  const Directory& directory_;
  Fd listener_, lock_, spawner_;
  Settings settings_;
  std::list<Member> members_;
  std::list<Fd> outputs_;            // of runs that have ended
  std::map<pid_t, Member*> owners_;  // by thread, since the last exec
  std::set<std::int64_t> forwarded_;
  std::int64_t last_ticket_ = 0;
  Clock::time_point idle_since_ = Clock::now();
  std::optional<std::string> fate_;
  int signal_ = 0;
};

}  // namespace sbx::session
