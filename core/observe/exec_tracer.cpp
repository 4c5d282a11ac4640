#include "core/observe/exec_tracer.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/path.hpp"
#include "core/observe/pty_peer.hpp"
#include "core/observe/tracee.hpp"
#include "core/sys/files.hpp"
#include "core/sys/procfs.hpp"

namespace sbx {

Lineage::Descent Lineage::trace(pid_t pid) const {
  constexpr int deepest = 256;
  const pid_t supervisor = ::getpid();
  Descent descent;
  for (int depth = 0; depth < deepest && pid > 1 && pid != supervisor; ++depth) {
    const auto known = known_.find(pid);
    // The command outlives all others, so its id is never reused.
    if (depth > 0 && known != known_.end() && known->second.exec == 1) return {1, descent.born};
    const std::optional<ProcessStatus> status = process_status(pid);
    if (!status) break;
    if (depth == 0) descent.born = status->born;
    if (known != known_.end() && known->second.born == status->born)
      return {known->second.exec, descent.born};
    pid = status->parent;
  }
  return descent;
}

namespace {

// Since Linux 6.6: caller and listener take turns on one CPU, which saves two wake-ups across CPUs.
constexpr unsigned long set_listener_flags = _IOW('!', 4, std::uint64_t);
constexpr unsigned long wake_up_in_turn = 1;

// The kernel's structures may have grown since our headers were written.
template <typename Structure>
struct Roomy {
  Structure known{};
  std::array<char, 128> spare{};
};

// The file behind /proc/self/exe or /dev/fd/3, so that it is recorded and judged by its own name.
std::string through_own_links(pid_t pid, const std::string& path) {
  for (const auto& [theirs, ours] : {std::pair{"/proc/self/", "/"}, {"/dev/fd/", "/fd/"}}) {
    if (path.starts_with(theirs))
      return read_link(cat("/proc/", pid, ours, relative_to(path, theirs))).value_or(path);
  }
  return path;
}

}  // namespace

ExecTracer::ExecTracer(Fd listener, ExecCall command, Guard guard, Observer observer)
    : listener_(std::move(listener)),
      command_(std::move(command)),
      guard_(std::move(guard)),
      observer_(std::move(observer)) {}

std::optional<Duration> ExecTracer::add_waits(std::vector<pollfd>& waits) {
  waits.push_back({listener_.get(), POLLIN, 0});
  return std::nullopt;
}

void ExecTracer::work(std::span<const pollfd> waits) {
  if ((waits[0].revents & POLLIN) == 0) {
    if (waits[0].revents != 0) listener_.reset();
    return;
  }
  // It fails if the caller has been killed meanwhile.
  Roomy<seccomp_notif> request;
  if (::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) return;
  if (pty_peer::is_asked_for(request.known)) return pty_peer::answer(listener_.get(), request.known);
  const bool is_exec = tracee::is_exec(request.known);
  if (!is_exec && observer_) observe(request.known, accesses_of(request.known));
  const int error = is_exec ? decide(request.known) : 0;
  Roomy<seccomp_notif_resp> response{
      {request.known.id, 0, -error,
       error == 0 ? static_cast<std::uint32_t>(SECCOMP_USER_NOTIF_FLAG_CONTINUE) : 0}};
  ::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

// Otherwise its id may be another process's by now, and what was read none of our business.
bool ExecTracer::is_waiting(const seccomp_notif& request) const {
  return ::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &request.id) == 0 || errno != ENOENT;
}

void ExecTracer::observe(const seccomp_notif& request, const std::vector<FileAccess>& accesses) const {
  if (!accesses.empty() && is_waiting(request)) std::ranges::for_each(accesses, std::cref(observer_));
}

int ExecTracer::decide(const seccomp_notif& request) {
  const auto pid = static_cast<pid_t>(request.pid);
  if (count_ == 0) {
    ::ioctl(listener_.get(), set_listener_flags, wake_up_in_turn);
    command_.pid = pid;
    return submit(command_);
  }
  const std::optional<std::string> path = tracee::path_of(request);
  // The command's second try, with a shell for a script that has no first line.
  if (!path && count_ == 1 && pid == command_.pid) return 0;

  ExecCall call{.pid = pid, .directory = tracee::directory_of(pid)};
  if (path) {
    // We give these answers ourselves, so that no file that has appeared meanwhile runs unseen.
    call.path = through_own_links(pid, *path);
    call.file = *path;
    if (observer_)
      observe(request,
              {{pid, FileUse::read, path->starts_with('/') ? *path : join_path(call.directory, *path)}});
    const tracee::Target target = tracee::look_for(pid, call.file, call.directory);
    if (target != tracee::Target::present) return target == tracee::Target::missing ? ENOENT : EACCES;
    std::optional<Strings> argv = tracee::argv_of(request);
    if (!argv) return E2BIG;
    call.argv = std::move(*argv);
    if (call.argv.empty()) call.argv.emplace_back();
  }
  return is_waiting(request) ? submit(std::move(call)) : EINTR;
}

int ExecTracer::submit(ExecCall call) {
  const Lineage::Descent descent = count_ == 0 ? Lineage::Descent{} : lineage_.trace(call.pid);
  call.id = ++count_;
  // An orphan's forebears are gone, but it stems from the command.
  if (call.id > 1) call.parent = descent.parent.value_or(1);
  call.at = std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - started_);
  if (!guard_(call)) return EACCES;
  lineage_.note_exec(call.pid, descent, call.id);
  return 0;
}

}  // namespace sbx
