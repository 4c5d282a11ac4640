#include "core/sys/spawn.hpp"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/messages.hpp"
#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

// As `sbx run` exits when it cannot start.
constexpr int child_failed = 125;

bool has_other_threads() {
  // A directory has two links, and one more for each directory in it.
  const auto tasks = status_of("/proc/self/task");
  return tasks && tasks->st_nlink > 3;
}

[[noreturn]] void become_child(const SpawnOptions& options, const std::function<void()>& body) noexcept try {
  if (options.starts_session) ::setsid();
  for (int stream = 0; stream < 3; ++stream) {
    const int source = options.streams[stream];
    if (source != stream && ::dup2(source >= 0 ? source : ::open("/dev/null", O_RDWR), stream) < 0)
      throw system_error("set a process's streams up", errno);
  }
  close_all_but(options.kept);
  body();
  ::_exit(0);
} catch (const std::exception& failure) {
  warn(message_of(failure));
  ::_exit(child_failed);
}

}  // namespace

pid_t try_spawn(const SpawnOptions& options, const std::function<void()>& body) {
  if (has_other_threads())
    throw Error("cannot start a process while a thread is running", "report this fault");
  const auto child =
      options.clone_flags == SIGCHLD
          ? ::fork()
          : static_cast<pid_t>(::syscall(SYS_clone, options.clone_flags, nullptr, nullptr, nullptr, nullptr));
  if (child == 0) become_child(options, body);
  return child;
}

pid_t spawn(const SpawnOptions& options, const std::function<void()>& body) {
  const pid_t child = try_spawn(options, body);
  if (child < 0) throw system_error("start a process", errno, "raise the limit on processes (ulimit -u)");
  return child;
}

int await_child(pid_t child) {
  int status = -1;
  retry([&] { return ::waitpid(child, &status, __WALL); });
  return status;
}

void close_all_but(std::vector<int> kept, Closing when) {
  const auto close_range = [when](unsigned first, unsigned last) {
    return ::syscall(__NR_close_range, first, last, when == Closing::at_exec ? CLOSE_RANGE_CLOEXEC : 0) == 0;
  };
  std::ranges::sort(kept);
  bool is_done = true;
  int next = STDERR_FILENO + 1;
  for (const int fd : kept) {
    if (fd > next) is_done &= close_range(next, fd - 1);
    next = std::max(next, fd + 1);
  }
  if (close_range(next, ~0U) && is_done) return;

  // Before Linux 5.11, or under a filter that does not know the call.
  const std::vector<DirectoryEntry> open = list_directory("/proc/self/fd");
  if (open.empty()) throw system_error("close inherited descriptors", errno, "mount /proc");
  for (const DirectoryEntry& entry : open) {
    if (const int fd = std::atoi(entry.name.c_str()); fd > STDERR_FILENO && !contains(kept, fd))
      when == Closing::at_exec ? ::fcntl(fd, F_SETFD, FD_CLOEXEC) : ::close(fd);
  }
}

}  // namespace sbx
