#include "core/limits/watcher.hpp"

#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "core/base/error.hpp"
#include "core/sys/files.hpp"
#include "core/sys/process_status.hpp"

namespace sbx {
namespace {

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

Bytes space_used_in(const std::string& directory) {
  struct statfs space {};
  if (::statfs(directory.c_str(), &space) != 0) return 0;
  return (space.f_blocks - space.f_bfree) * static_cast<Bytes>(space.f_bsize);
}

}  // namespace

bool needs_watching(const LimitPolicy& limits) {
  return limits.memory.value != 0 || limits.processes.value != 0 || limits.cpu_time.value.count() != 0;
}

std::optional<std::string_view> exceeded_limit(const LimitPolicy& limits, const std::vector<pid_t>& processes,
                                               const Strings& scratch) {
  if (limits.processes.value != 0 && processes.size() > limits.processes.value) return "processes";

  Duration cpu = reaped_usage().cpu;
  Bytes files = 0;
  for (const std::string& directory : scratch) files += space_used_in(directory);
  Bytes memory = files;
  std::vector<std::pair<pid_t, Bytes>> resident;
  for (const pid_t pid : processes) {
    const ProcessStatus status = process_status(pid).value_or(ProcessStatus{});
    cpu += status.cpu;
    memory += status.resident;
    resident.emplace_back(pid, status.resident);
  }
  if (limits.cpu_time.value.count() != 0 && cpu > limits.cpu_time.value) return "cpu_time";

  // The exact count walks page tables, so it is taken only when the rough one is over.
  if (limits.memory.value == 0 || memory <= limits.memory.value) return std::nullopt;
  memory = files;
  for (const auto& [pid, size] : resident) memory += own_memory(pid, size);
  return memory > limits.memory.value ? std::optional<std::string_view>("memory") : std::nullopt;
}

void limit_file_size(Bytes size) {
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  limit = {std::min<rlim_t>(limit.rlim_cur, size), std::min<rlim_t>(limit.rlim_max, size)};
  if (::setrlimit(RLIMIT_FSIZE, &limit) != 0) throw system_error("limit the size of files", errno);
}

}  // namespace sbx
