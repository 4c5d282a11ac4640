#include "core/inside/watcher.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "core/base/error.hpp"
#include "core/sys/cgroup_files.hpp"
#include "core/sys/files.hpp"
#include "core/sys/procfs.hpp"

namespace sbx {
namespace {

constexpr Duration tree_interval{20};
constexpr Duration scratch_interval{250};
constexpr Duration walk_at_a_time{2};

Bytes kilobytes_after(const std::string& text, std::string_view label) {
  const std::size_t at = text.find(label);
  return at == std::string::npos ? 0 : std::strtoull(text.c_str() + at + label.size(), nullptr, 10) * 1024;
}

// Pages that several processes share count once, and those that the kernel can reread from a file not at all.
Bytes own_memory(pid_t pid, Bytes resident) {
  const std::optional<std::string> rollup = read_file(cat("/proc/", pid, "/smaps_rollup"));
  if (!rollup) return errno == EACCES || errno == EPERM ? resident : 0;
  return kilobytes_after(*rollup, "\nPss_Anon:") + kilobytes_after(*rollup, "\nPss_Shmem:") +
         kilobytes_after(*rollup, "\nSwapPss:");
}

}  // namespace

Watcher::Watcher(Subject subject) : subject_(std::move(subject)) {
  if (subject_.limits.bound_whole_tree()) next_at_tree_ = Clock::now() + tree_interval;
  if (!subject_.memory_backed_directories.empty() || !subject_.disk_directories.empty())
    next_at_scratch_ = Clock::now() + scratch_interval;
}

Watcher::Limit Watcher::look() {
  const Clock::time_point now = Clock::now();
  if (now >= next_at_tree_) {
    if (const Limit limit = look_at_cgroup()) return limit;
    if (const Limit limit = look_at_tree()) return limit;
    // Looking at a large tree takes at most a tenth of a CPU, unless that would leave it unwatched for long.
    next_at_tree_ = Clock::now() +
                    std::clamp<Clock::duration>((Clock::now() - now) * 9, tree_interval, tree_interval * 10);
  }
  if (now < next_at_scratch_) return std::nullopt;
  const ScratchUse in_memory = use_of_file_systems(subject_.memory_backed_directories);
  if (const Limit limit = judge_scratch(in_memory)) return limit;
  const Limit limit = look_at_disk(in_memory);
  next_at_scratch_ = Clock::now() + (walk_ ? walk_at_a_time * 19 : scratch_interval);
  return limit;
}

Watcher::Limit Watcher::look_back(bool has_failed) const {
  if (const Limit limit = look_at_cgroup()) return limit;
  return has_failed ? judge_scratch(use_of_file_systems(subject_.memory_backed_directories)) : std::nullopt;
}

Watcher::Limit Watcher::look_at_tree() const {
  const LimitPolicy& limits = subject_.limits;
  const std::vector<pid_t> processes = subject_.processes();
  if (limits.processes.value != 0 && processes.size() > limits.processes.value) return "processes";

  Duration cpu = reaped_usage().cpu;
  std::uint64_t tasks = 0;
  const Bytes files = use_of_file_systems(subject_.memory_backed_directories).bytes;
  Bytes memory = files;
  std::vector<std::pair<pid_t, Bytes>> resident;
  for (const pid_t pid : processes) {
    const ProcessStatus status = process_status(pid).value_or(ProcessStatus{});
    cpu += status.cpu;
    tasks += status.threads;
    memory += status.resident;
    resident.emplace_back(pid, status.resident);
  }
  if (limits.processes.value != 0 && tasks > limits.task_ceiling()) return "processes";
  if (limits.cpu_time.value.count() != 0 && cpu > limits.cpu_time.value) return "cpu_time";

  // The exact count walks page tables, so it is taken only when the rough one is over.
  if (limits.memory.value == 0 || memory <= limits.memory.value) return std::nullopt;
  memory = files;
  for (const auto& [pid, size] : resident) memory += own_memory(pid, size);
  return memory > limits.memory.value ? Limit("memory") : std::nullopt;
}

Watcher::Limit Watcher::look_at_cgroup() const {
  if (!subject_.cgroup) return std::nullopt;
  const int run = subject_.cgroup.get();
  const LimitPolicy& limits = subject_.limits;
  // Not oom_kill, which also counts the victims of a shortage further up.
  if (limits.memory.value != 0 && cgroup::count(run, "memory.events", "oom") != 0) return "memory";
  if (limits.processes.value != 0 && cgroup::count(run, "pids.events", "max") != 0) {
    // Older kernels also count the forks that a limit further up has refused.
    const std::string peak = cgroup::read(run, "pids.peak");
    if (peak.empty() || std::strtoull(peak.c_str(), nullptr, 10) >= limits.task_ceiling()) return "processes";
  }
  if (limits.cpu_time.value.count() == 0) return std::nullopt;
  // This includes the children that nobody waited for.
  const Duration cpu(cgroup::count(run, "cpu.stat", "usage_usec") / 1000);
  return cpu > limits.cpu_time.value ? Limit("cpu_time") : std::nullopt;
}

Watcher::Limit Watcher::look_at_disk(const ScratchUse& in_memory) {
  if (!walk_) walk_.emplace(subject_.disk_directories);
  walk_->go_on_until(Clock::now() + walk_at_a_time);
  const Limit limit =
      judge_scratch({walk_->use().bytes + in_memory.bytes, walk_->use().files + in_memory.files});
  if (!limit && !walk_->is_finished()) return std::nullopt;
  walk_.reset();
  // A walk may meet a file twice if it is moved, so it takes two in a row.
  return std::exchange(last_walk_was_over_, limit.has_value()) ? limit : std::nullopt;
}

Watcher::Limit Watcher::judge_scratch(const ScratchUse& use) const {
  const Bytes bound = scratch_bound(subject_.limits);
  if (use.bytes < bound && use.files < scratch_file_bound(subject_.limits)) return std::nullopt;
  return bound < scratch_bound({}) ? "memory" : scratch_limit_name;
}

void limit_file_size(Bytes size) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0)
    throw system_error("read the limit on the size of files", errno);
  limit = {std::min<rlim_t>(limit.rlim_cur, size), std::min<rlim_t>(limit.rlim_max, size)};
  if (::setrlimit(RLIMIT_FSIZE, &limit) != 0) throw system_error("limit the size of files", errno);
}

}  // namespace sbx
