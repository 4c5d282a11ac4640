#include "backends/native/namespaces.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

#include <csignal>

#include "core/inside/host_faults.hpp"
#include "core/sys/fd.hpp"
#include "core/sys/files.hpp"

namespace sbx::native {
namespace {

bool write_setting(pid_t child, std::string_view name, std::string_view value) {
  const Fd file(::open(cat("/proc/", child, '/', name).c_str(), O_WRONLY | O_CLOEXEC));
  return file && write_all(file.get(), value);
}

// Every id that exists here, which in a container is less than all.
std::string whole_map(std::string_view name) {
  const std::string own = read_file(cat("/proc/self/", name)).value_or("");
  std::string map;
  for (const std::string_view line : split(trim(own), '\n')) {
    std::vector<std::string_view> fields = split(line, ' ');
    std::erase(fields, "");
    if (fields.size() == 3) map += cat(fields[0], ' ', fields[0], ' ', fields[2], '\n');
  }
  return map;
}

bool map_all(pid_t child, std::string_view name) {
  if (::geteuid() != 0) return false;
  if (write_setting(child, name, "0 0 4294967295")) return true;
  const std::string map = whole_map(name);
  return !map.empty() && write_setting(child, name, map);
}

bool map_one(pid_t child, std::string_view name, unsigned id) {
  return write_setting(child, name, cat(id, ' ', id, " 1"));
}

}  // namespace

pid_t fork_into_namespaces() {
  const long child = ::syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | SIGCHLD,
                               nullptr, nullptr, nullptr, nullptr);
  if (child < 0) fail(Step::user_namespace, errno);
  return static_cast<pid_t>(child);
}

void map_identities(pid_t child) {
  const bool has_users = map_all(child, "uid_map") || map_one(child, "uid_map", ::geteuid());
  const bool has_groups =
      has_users && (map_all(child, "gid_map") ||
                    (write_setting(child, "setgroups", "deny") && map_one(child, "gid_map", ::getegid())));
  if (!has_groups) fail(Step::identity, errno);
}

}  // namespace sbx::native
