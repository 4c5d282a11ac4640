#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>

#include "core/model/events.hpp"
#include "core/model/service.hpp"
#include "core/observe/listener.hpp"
#include "core/observe/tracee.hpp"
#include "core/sys/fd.hpp"
#include "core/sys/privileges.hpp"

namespace sbx {

// Which exec each process last made. Forks are not traced, so a process that has made none counts as its
// parent.
class Lineage {
 public:
  struct Descent {
    std::optional<std::int64_t> parent;
    std::int64_t born = 0;
  };

  Descent trace(pid_t pid) const;
  void note_exec(pid_t pid, const Descent& descent, std::int64_t id);
  // The id of the exec whose program THREAD runs.
  std::int64_t program_of(pid_t thread);

 private:
  struct Known {
    std::int64_t exec;
    std::int64_t born;  // tells a process from a later one with the same id
  };
  std::unordered_map<pid_t, Known> known_;
  std::unordered_map<pid_t, std::int64_t> programs_;  // by thread, since the last exec
};

// Yes or no, now or later.
struct Answer {
  Answer(bool is_yes) : ask([is_yes] { return is_yes; }) {}
  explicit Answer(std::function<std::optional<bool>()> later) : ask(std::move(later)) {}

  std::function<std::optional<bool>()> ask;
};

// Reads each exec of a run while it waits, and the calls that name a file where those are trapped.
class Tracer final : public Service {
 public:
  struct Observers {
    // Tells whether the exec may go ahead. If not, it fails with EACCES.
    std::function<Answer(const ExecCall&)> admit;
    // The same exec, once it has its answer and so waits no longer.
    std::function<void(const ExecCall&)> record;
    // If there is one: told of the files that are executed, and of those that trapped calls name.
    std::function<void(const FileAccess&)> file;
    // The call waits until there is an answer, whichever it is.
    std::function<Answer(const FileWrite&)> write;
    // The path of an exec that finds no file, as most of a search along PATH do.
    std::function<void(pid_t, const std::string&)> missed;
  };

  // COMMAND describes the first exec, whose process cannot be read: it still has init's memory.
  // With a READER, processes are looked into as that user.
  Tracer(ExecCall command, Observers observers, std::optional<Identity> reader = {})
      : command_(std::move(command)), observers_(std::move(observers)), reader_(reader) {}

  // For execs and files. They last as long as this.
  SeccompListener::Handlers handlers();
  void handle_exec(Notification exec);
  // Tells the observers, and then hands CALL on.
  void handle_file(Notification call, const std::function<void(Notification)>& then);
  // Asks again for the calls that wait for an answer. That is also done ten times a second.
  void resume();
  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;
  // For an exec of PATH that the broker hides.
  void note_missed(const Notification& exec, const std::string& path) const;

 private:
  template <typename Read>
  auto peek(const Read& read) const {
    std::optional<BorrowedIdentity> identity;
    if (reader_) identity.emplace(reader_);
    return read();
  }

  // Gives true once it has dealt with the call.
  using Step = std::function<bool(Notification&)>;
  void hold(Notification call, Step step);
  void decide(Notification exec, ExecCall call);
  void observe(const Notification& call, const std::vector<FileAccess>& accesses) const;

  ExecCall command_;
  Observers observers_;
  std::optional<Identity> reader_;
  Lineage lineage_;
  std::list<std::pair<Notification, Step>> held_;
  std::chrono::steady_clock::time_point next_asking_;
  std::int64_t count_ = 0;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace sbx
