#include "core/supervisor/cgroup.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "core/base/digest.hpp"
#include "core/base/messages.hpp"
#include "core/base/text.hpp"
#include "core/sys/cgroup_files.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

constexpr std::string_view start_in_a_scope =
    "start sbx with `systemd-run --user --scope -p Delegate=yes` (as root, without --user)";

std::string named_cgroup() {
  const char* path = std::getenv("SBX_CGROUP");
  return path != nullptr ? path : "";
}

std::string own_cgroup() {
  constexpr std::string_view unified = "0::";
  const std::string memberships = read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(memberships, '\n')) {
    if (line.starts_with(unified) && line != "0::/")
      return cat("/sys/fs/cgroup", line.substr(unified.size()));
  }
  return "/sys/fs/cgroup";
}

// The kernel's way to delegate is to give a user the directory and some of its files. Root owns them all,
// so for root only systemd's mark counts.
bool was_handed_over(int directory) {
  if (::geteuid() == 0) {
    return std::ranges::any_of(std::array{"trusted.delegate", "user.delegate"},
                               [directory](const char* mark) {
                                 char value = 0;
                                 return ::fgetxattr(directory, mark, &value, 1) == 1 && value == '1';
                               });
  }
  return std::ranges::all_of(
      std::array{".", "cgroup.procs", "cgroup.subtree_control"}, [directory](const char* file) {
        struct stat status {};
        return ::fstatat(directory, file, &status, 0) == 0 && status.st_uid == ::geteuid();
      });
}

}  // namespace

bool names_a_cgroup() { return !named_cgroup().empty(); }

Error unusable_cgroup(const std::string& path, std::string_view problem) {
  if (!names_a_cgroup()) {
    return Error(cat("cannot use sbx's own cgroup, ", path, ": ", problem),
                 cat(start_in_a_scope, ", or name a delegated cgroup in SBX_CGROUP"));
  }
  return Error(cat("cannot use SBX_CGROUP, ", path, ": ", problem),
               "unset it, or name a version 2 cgroup that has the memory and pids controllers and no "
               "processes, in a subtree that is delegated to you and holds sbx");
}

Delegation find_delegation() {
  Delegation found{.path = names_a_cgroup() ? named_cgroup() : own_cgroup(), .is_named = names_a_cgroup()};
  const auto unusable = [&found](std::string_view problem) { return unusable_cgroup(found.path, problem); };
  if (!found.path.starts_with('/')) throw unusable("it is not an absolute path");
  found.directory = Fd(::open(found.path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const int directory = found.directory.get();
  struct statfs kind {};
  if (directory < 0 || ::fstatfs(directory, &kind) != 0) throw unusable(std::strerror(errno));
  if (kind.f_type != CGROUP2_SUPER_MAGIC) {
    if (found.is_named) throw unusable("it is not a version 2 cgroup");
    throw Error("/sys/fs/cgroup is not a version 2 hierarchy",
                cat("boot with systemd.unified_cgroup_hierarchy=1, and ", start_in_a_scope));
  }
  if (!found.is_named && !was_handed_over(directory)) throw unusable("it is not delegated");

  const std::string controllers = cgroup::read(directory, "cgroup.controllers");
  for (const std::string_view needed : {"memory", "pids"}) {
    if (!contains(split(controllers, ' '), needed))
      throw unusable(cat("it lacks the ", needed, " controller"));
  }
  found.holds_only_sbx = cgroup::read(directory, "cgroup.procs") == cat(::getpid());
  // Such as a terminal's, which belongs to the user but is not for sbx to rearrange.
  if (!found.is_named && !found.holds_only_sbx) throw unusable("other processes share it");
  return found;
}

namespace {

constexpr std::string_view cgroup_prefix = "sbx-";
constexpr std::size_t cgroup_id_bytes = 8;

bool is_made_by_sbx(std::string_view name) {
  return name.starts_with(cgroup_prefix) && name.size() == cgroup_prefix.size() + 2 * cgroup_id_bytes &&
         name.find_first_not_of("0123456789abcdef", cgroup_prefix.size()) == std::string_view::npos;
}

Strings cgroups_below(const std::string& path) {
  Strings names;
  for (const DirectoryEntry& entry : list_directory(path)) {
    if (entry.type == DT_DIR) names.push_back(entry.name);
  }
  return names;
}

// Closed if another process has the lock.
Fd lock_cgroup(int parent, const std::string& name) {
  Fd directory(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return directory && ::flock(directory.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(directory) : Fd();
}

void remove_cgroups(const std::string& path) {
  for (const std::string& name : cgroups_below(path)) remove_cgroups(cat(path, '/', name));
  ::rmdir(path.c_str());
}

// What cannot be removed now is left to a later run.
void empty_and_remove(const std::string& path, int directory) {
  const auto is_populated = [directory] {
    return cgroup::count(directory, "command/cgroup.events", "populated") != 0;
  };
  if (is_populated() && cgroup::write(directory, "command/cgroup.kill", "1")) {
    for (int waits = 0; waits < 200 && is_populated(); ++waits) ::poll(nullptr, 0, 5);
  }
  remove_cgroups(path);
}

void remove_abandoned(const Delegation& parent) {
  for (const std::string& name : cgroups_below(parent.path)) {
    if (const Fd abandoned = is_made_by_sbx(name) ? lock_cgroup(parent.directory.get(), name) : Fd())
      empty_and_remove(cat(parent.path, '/', name), abandoned.get());
  }
}

}  // namespace

std::unique_ptr<RunCgroup> RunCgroup::make_if_delegated(const LimitPolicy& limits) {
  try {
    std::unique_ptr<RunCgroup> made = make(limits);
    trace(cat("keeping limits with a cgroup in ", made->parent_path()));
    return made;
  } catch (const Error& fault) {
    if (names_a_cgroup()) throw;
    trace(cat("keeping limits without a cgroup: ", fault.what()));
    return nullptr;
  }
}

std::unique_ptr<RunCgroup> RunCgroup::make(const LimitPolicy& limits) {
  auto made = std::make_unique<RunCgroup>(find_delegation());
  remove_abandoned(made->parent_);
  made->run_ = made->make_child();
  made->take_controllers();
  made->set_limits(limits);
  return made;
}

RunCgroup::~RunCgroup() {
  if (run_.directory) empty_and_remove(cat(parent_.path, '/', run_.name), run_.directory.get());
  if (own_cgroup_.directory) give_back_controllers();
}

Fd RunCgroup::directory() const {
  Fd copy(::fcntl(run_.directory.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy) fail("open a cgroup in it");
  return copy;
}

void RunCgroup::admit(pid_t command) const {
  // To the kernel, 0 would mean this process.
  errno = ESRCH;
  if (command <= 0 || !cgroup::write(run_.directory.get(), "command/cgroup.procs", cat(command)))
    fail("move the command into it");
}

RunCgroup::Child RunCgroup::make_child() const {
  // Until it is locked, another sbx may take it for abandoned.
  for (int attempt = 0; attempt < 10; ++attempt) {
    Child child{cat(cgroup_prefix, random_hex(cgroup_id_bytes))};
    if (::mkdirat(parent_.directory.get(), child.name.c_str(), 0755) != 0) break;
    child.directory = lock_cgroup(parent_.directory.get(), child.name);
    if (child.directory && ::faccessat(child.directory.get(), "cgroup.procs", F_OK, 0) == 0) return child;
  }
  fail("make a cgroup in it");
}

void RunCgroup::take_controllers() {
  if (parent_.holds_only_sbx) {
    own_cgroup_ = make_child();
    if (!cgroup::write(own_cgroup_.directory.get(), "cgroup.procs", "0")) fail("move sbx within it");
  }
  if (cgroup::write(parent_.directory.get(), "cgroup.subtree_control", "+memory +pids")) return;
  if (errno == EBUSY) throw unusable_cgroup(parent_.path, "it has processes of its own");
  fail("turn on its controllers");
}

void RunCgroup::give_back_controllers() const {
  // Any other cgroup in there would lose its limits.
  if (cgroups_below(parent_.path).size() == 1)
    cgroup::write(parent_.directory.get(), "cgroup.subtree_control", "-memory -pids");
  cgroup::write(parent_.directory.get(), "cgroup.procs", "0");
  remove_cgroups(cat(parent_.path, '/', own_cgroup_.name));
}

void RunCgroup::set_limits(const LimitPolicy& limits) const {
  const int run = run_.directory.get();
  if (::mkdirat(run, "command", 0755) != 0) fail("make a cgroup in it");
  if (limits.processes.value != 0) {
    constexpr std::uint64_t most_the_kernel_takes = 4 << 20;
    const std::uint64_t tasks = limits.task_ceiling();
    if (tasks < most_the_kernel_takes && !cgroup::write(run, "pids.max", cat(tasks))) fail("set pids.max");
  }
  if (limits.memory.value == 0) return;
  if (!cgroup::write(run, "memory.max", cat(limits.memory.value))) fail("set memory.max");
  if (!cgroup::write(run, "memory.oom.group", "1")) fail("set memory.oom.group");
  // Where the kernel keeps no account of swap, the watcher still counts it.
  if (!cgroup::write(run, "memory.swap.max", "0") && errno != ENOENT) fail("set memory.swap.max");
}

void RunCgroup::fail(std::string_view action) const {
  throw unusable_cgroup(parent_.path, system_error(action, errno).what());
}

}  // namespace sbx
