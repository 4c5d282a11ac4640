#include "core/limits/run_cgroup.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

#include "core/base/digest.hpp"
#include "core/base/messages.hpp"
#include "core/limits/cgroup_files.hpp"
#include "core/limits/watcher.hpp"
#include "core/sys/files.hpp"

namespace sbx {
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
  if (refuge_.directory) give_back_controllers();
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
    refuge_ = make_child();
    if (!cgroup::write(refuge_.directory.get(), "cgroup.procs", "0")) fail("move sbx within it");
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
  remove_cgroups(cat(parent_.path, '/', refuge_.name));
}

void RunCgroup::set_limits(const LimitPolicy& limits) const {
  const int run = run_.directory.get();
  if (::mkdirat(run, "command", 0755) != 0) fail("make a cgroup in it");
  if (limits.processes.value != 0) {
    constexpr std::uint64_t most_the_kernel_takes = 4 << 20;
    const std::uint64_t tasks = task_ceiling(limits);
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
