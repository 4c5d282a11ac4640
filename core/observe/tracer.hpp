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

// Reads each exec of a run while it waits, and the calls that name a file where those are trapped.
class Tracer {
 public:
  struct Observers {
    // Tells whether the exec may go ahead. If not, it fails with EACCES.
    std::function<bool(const ExecCall&)> admit;
    // The same exec, once it has its answer and so waits no longer.
    std::function<void(const ExecCall&)> record;
    // If there is one: told of the files that are executed, and of those that trapped calls name.
    std::function<void(const FileAccess&)> file;
    std::function<void(const FileWrite&)> write;
    // The path of an exec that finds no file, as most of a search along PATH do.
    std::function<void(const std::string&)> missed;
  };

  // COMMAND describes the first exec, whose process cannot be read: it still has init's memory.
  // With a READER, processes are looked into as that user.
  Tracer(ExecCall command, Observers observers, std::optional<Identity> reader = {})
      : command_(std::move(command)), observers_(std::move(observers)), reader_(reader) {}

  // For execs and files. They last as long as this.
  SeccompListener::Handlers handlers();
  void handle_exec(Notification exec);
  // What the handler for files does before it lets the call go on.
  void note_file(const Notification& call);
  // For an exec of PATH that the broker hides.
  void note_missed(const Notification& exec, const std::string& path) const;

 private:
  template <typename Read>
  auto peek(const Read& read) const {
    std::optional<BorrowedIdentity> identity;
    if (reader_) identity.emplace(reader_);
    return read();
  }

  void decide(Notification exec, ExecCall call);
  void observe(const Notification& call, const std::vector<FileAccess>& accesses) const;

  ExecCall command_;
  Observers observers_;
  std::optional<Identity> reader_;
  Lineage lineage_;
  std::int64_t count_ = 0;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace sbx
