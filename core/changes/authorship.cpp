#include "core/changes/authorship.hpp"

#include <fcntl.h>
#include <algorithm>
#include <csignal>

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/changes/git/index.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/procfs.hpp"

namespace sbx {
namespace {

constexpr Duration shortest_pause{20}, longest_pause{1000};

// Where a link has taken a directory's place, what lies behind it is written under another path.
std::optional<struct stat> status_without_links(const std::string& path) {
  const Fd node = open_without_links(AT_FDCWD, path);
  struct stat status {};
  return node && ::fstat(node.get(), &status) == 0 ? std::optional(status) : std::nullopt;
}

Fd open_to_compare(const std::string& path) {
  return Fd(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

// Without the times, which the command can set by calls that are not trapped.
std::uint64_t fingerprint_of(const std::string& path, const std::optional<struct stat>& status) {
  constexpr off_t largest_read = 256 << 10;
  if (!status || S_ISDIR(status->st_mode)) return status ? 1 : 0;
  if (const auto index = base_name(path) == "index" ? read_file(path, 64 << 20) : std::nullopt)
    return std::hash<std::string>()(git::staged_in(*index));
  const std::optional<std::string> content = S_ISREG(status->st_mode) && status->st_size <= largest_read
                                                 ? read_all(open_to_compare(path).get(), largest_read)
                                                 : read_link(path);
  return std::hash<std::string>()(cat(status->st_size, ' ', content.value_or(cat(status->st_ino))));
}

// The kernel refuses a read lease on a file that is open or mapped for writing.
bool is_closed(const std::string& path) {
  const Fd file = open_to_compare(path);
  // Should the lease be broken in the moment that it is held, this is a signal that the supervisor drops.
  ::fcntl(file.get(), F_SETSIG, SIGCHLD);
  return ::fcntl(file.get(), F_SETLEASE, F_RDLCK) == 0;
}

}  // namespace

bool Authorship::includes_host(const std::string& path) const {
  if (is_shared || !is_settled) return is_shared;
  const auto status = status_without_links(path);
  if (status ? file_time(status->st_ctim) == changed : errno == EACCES) return false;
  return fingerprint_of(path, status) != fingerprint;
}

void Settler::note(const std::string& path, Authorship& authorship, pid_t thread) {
  authorship = {.is_shared = authorship.includes_host(path)};
  const auto [write, is_new] = unsettled_.insert_or_assign(path, Write{&authorship, thread, Clock::now()});
  if (is_new) due_.emplace(Clock::now() + shortest_pause, write);
}

std::optional<Duration> Settler::add_waits(std::vector<pollfd>& /*waits*/) {
  if (due_.empty()) return std::nullopt;
  return std::chrono::ceil<Duration>(due_.begin()->first - Clock::now());
}

void Settler::work(std::span<const pollfd> /*waits*/) {
  // A trapped call that waits meanwhile can be interrupted.
  constexpr int most_at_once = 8;
  const Clock::time_point now = Clock::now();
  std::map<pid_t, std::optional<ThreadStatus>> threads;
  for (int count = 0; count < most_at_once && !due_.empty() && due_.begin()->first <= now; ++count) {
    const Writes::iterator next = due_.extract(due_.begin()).mapped();
    auto& [path, write] = *next;
    const auto [found, is_new] = threads.try_emplace(write.thread);
    if (is_new) found->second = thread_status(write.thread);
    const std::optional<ThreadStatus>& thread = found->second;
    if (thread && !write.user_time) write.user_time = thread->user_time;
    // One that is busy may not have got through its call yet, unless it has run its own code since.
    const bool has_returned =
        now >= write.when + shortest_pause &&
        (!thread || !thread->is_busy || thread->user_time >= *write.user_time + shortest_pause);
    const auto status = has_returned ? status_without_links(path) : std::nullopt;
    const bool is_done = !status ? has_returned && errno != EACCES
                                 : !S_ISREG(status->st_mode) || (status->st_nlink == 1 && is_closed(path));
    if (!is_done) {
      due_.emplace(now + std::clamp<Clock::duration>(now - write.when, shortest_pause, longest_pause), next);
      continue;
    }
    *write.authorship = {true, write.authorship->is_shared, status ? file_time(status->st_ctim) : 0,
                         fingerprint_of(path, status)};
    if (on_settled_) on_settled_(path);
    unsettled_.erase(next);
  }
}

}  // namespace sbx
