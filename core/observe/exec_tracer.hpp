#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>

#include "core/model/events.hpp"
#include "core/model/service.hpp"
#include "core/observe/tracee.hpp"
#include "core/sys/fd.hpp"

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
  void note_exec(pid_t pid, const Descent& descent, std::int64_t id) { known_[pid] = {id, descent.born}; }

 private:
  struct Known {
    std::int64_t exec;
    std::int64_t born;  // tells a process from a later one with the same id
  };
  std::unordered_map<pid_t, Known> known_;
};

// Answers the seccomp notifications that hold each exec of a run until it has been seen.
class ExecTracer final : public Service {
 public:
  // Tells whether the call may go ahead. If not, it fails with EACCES.
  using Guard = std::function<bool(const ExecCall&)>;

  using Observer = std::function<void(const FileAccess&)>;

  // COMMAND describes the first exec, whose process cannot be read: it still has init's memory.
  // OBSERVER, if there is one, is told of the files that are executed, and of those that traced calls name.
  ExecTracer(Fd listener, ExecCall command, Guard guard, Observer observer = {});

  void started() override { started_ = std::chrono::steady_clock::now(); }
  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;

 private:
  bool is_waiting(const seccomp_notif& request) const;
  void observe(const seccomp_notif& request, const std::vector<FileAccess>& accesses) const;
  // Each gives 0, or the error for the call.
  int decide(const seccomp_notif& request);
  int submit(ExecCall call);

  Fd listener_;
  ExecCall command_;
  Guard guard_;
  Observer observer_;
  Lineage lineage_;
  std::int64_t count_ = 0;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace sbx
