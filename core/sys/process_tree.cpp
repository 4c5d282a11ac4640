#include "core/sys/process_tree.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <map>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/sys/files.hpp"
#include "core/sys/procfs.hpp"

namespace sbx {
namespace {

pid_t to_pid(std::string_view text) {
  pid_t pid = 0;
  std::from_chars(text.data(), text.data() + text.size(), pid);
  return pid;
}

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  for (const DirectoryEntry& entry : list_directory("/proc")) {
    const pid_t pid = to_pid(entry.name);
    if (const auto status = pid > 0 ? process_status(pid) : std::nullopt)
      children.emplace(status->parent, pid);
  }
  return children;
}

std::vector<pid_t> descendants(bool only_children) {
  std::multimap<pid_t, pid_t> children = children_by_parent();
  std::vector<pid_t> found{::getpid()};
  for (std::size_t i = 0; i < (only_children ? 1 : found.size()); ++i) {
    const auto [first, last] = children.equal_range(found[i]);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
    children.erase(first, last);
  }
  found.erase(found.begin());
  return found;
}

// The kernel's own list is quick enough to catch a process that forks and exits in a loop.
std::vector<pid_t> own_children() {
  const std::optional<std::string> listed = read_file("/proc/thread-self/children");
  if (!listed) return descendants(true);
  std::vector<pid_t> children;
  for (const std::string_view word : split(trim(*listed), ' ')) children.push_back(to_pid(word));
  return children;
}

}  // namespace

std::vector<pid_t> ProcessTree::members() const {
  if (!is_whole_namespace_) return descendants(false);
  std::vector<pid_t> all;
  for (const DirectoryEntry& entry : list_directory("/proc")) {
    if (const pid_t pid = to_pid(entry.name); pid > 1) all.push_back(pid);
  }
  return all;
}

void ProcessTree::signal_all(int signal) const {
  if (is_whole_namespace_ && ::getpid() == 1) {
    ::kill(-1, signal);
    return;
  }
  for (const pid_t pid : descendants(false)) ::kill(pid, signal);
}

void ProcessTree::kill_and_reap() const {
  for (pid_t reaped = 0; (reaped = ::waitpid(-1, nullptr, WNOHANG | __WALL)) >= 0;) {
    if (reaped > 0) continue;
    bool any_killed = is_whole_namespace_;
    if (is_whole_namespace_) {
      signal_all(SIGKILL);
    } else {
      // Children only: their ids cannot be reused before we reap them, and their children become ours.
      for (const pid_t child : own_children()) any_killed |= child > 0 && ::kill(child, SIGKILL) == 0;
    }
    // What we may not kill (started by sudo, under no sandbox) must not hold the run open.
    if (!any_killed) return;
    ::waitpid(-1, nullptr, __WALL);
  }
}

void become_subreaper() {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) throw system_error("adopt orphaned processes", errno);
}

}  // namespace sbx
