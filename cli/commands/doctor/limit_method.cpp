#include "cli/commands/doctor/limit_method.hpp"

#include <sys/wait.h>

#include "backends/common/launch.hpp"
#include "core/limits/run_cgroup.hpp"

namespace sbx {
namespace {

// A process that does nothing for as long as this lasts.
class IdleChild {
 public:
  IdleChild() {
    auto [ours, theirs] = Channel::make_pair();
    pid_ = ::fork();
    if (pid_ < 0) throw system_error("start a process", errno, "raise the limit on processes (ulimit -u)");
    if (pid_ == 0) {
      ours.close();
      theirs.receive();
      ::_exit(0);
    }
    leash_ = std::move(ours);
  }
  IdleChild(const IdleChild&) = delete;
  IdleChild& operator=(const IdleChild&) = delete;
  ~IdleChild() {
    leash_.close();
    retry([this] { return ::waitpid(pid_, nullptr, 0); });
  }

  pid_t pid() const { return pid_; }

 private:
  pid_t pid_;
  Channel leash_;
};

}  // namespace

LimitMethod probe_limit_method(const std::string& backend) {
  if (!backend.empty() && !takes_cgroup(backend))
    return {.why_no_cgroup =
                Error(cat("the ", backend, " backend takes no cgroup"), "use the native backend")};
  try {
    LimitPolicy limits;
    limits.memory.value = Bytes{1} << 30;
    limits.processes.value = 1;
    const std::unique_ptr<RunCgroup> cgroup = RunCgroup::make(limits);
    const IdleChild child;
    cgroup->admit(child.pid());
    return {.cgroup = cgroup->parent_path()};
  } catch (const Error& fault) {
    return {.why_no_cgroup = fault, .stops_runs = names_a_cgroup()};
  }
}

}  // namespace sbx
