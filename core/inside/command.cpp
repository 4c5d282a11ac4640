#include "core/inside/command.hpp"

#include <fcntl.h>
#include <sched.h>

#include <cstdlib>
#include <memory>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/inside/watcher.hpp"
#include "core/model/outcome.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"

namespace sbx {
namespace {

void withhold_descriptors() {
  if (close_descriptors(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC)) return;
  const std::vector<DirectoryEntry> open = list_directory("/proc/self/fd");
  if (open.empty()) throw system_error("close inherited descriptors", errno, "mount /proc");
  for (const DirectoryEntry& entry : open) {
    if (const int fd = std::atoi(entry.name.c_str()); fd > STDERR_FILENO) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
  }
}

// execvp reports EACCES for a missing program if any directory on PATH is closed to it.
int exec_error(const Launch& launch, int error) {
  const std::string search_path = search_path_of(launch.environment);
  if (error == ENOENT && find_program(launch.argv[0], search_path, ".")) return ENOEXEC;
  if (error != EACCES || mentions(launch.argv[0], "/")) return error;
  const auto holds_it = [&launch](std::string_view directory) {
    return exists(join_path(directory, launch.argv[0]));
  };
  return std::ranges::any_of(split(search_path, ':'), holds_it) ? EACCES : ENOENT;
}

[[noreturn]] void confine_and_exec(Confinement& confinement, const InheritedSignals& signals,
                                   const Channel& channel) noexcept try {
  const Launch& launch = confinement.launch();
  if (launch.own_session && ::setsid() < 0) throw system_error("start a session", errno);
  withhold_descriptors();
  Fd exec_listener = confinement.confine();
  if (launch.limits.file_size.value != 0) limit_file_size(launch.limits.file_size.value);
  if (::chdir(launch.directory.c_str()) != 0) {
    throw system_error(cat("start in ", launch.directory, " as user ", ::geteuid()), errno,
                       "check its permissions, or start elsewhere");
  }

  Strings arguments = launch.argv;
  Strings variables;
  for (const auto& [name, value] : launch.environment) variables.push_back(cat(name, '=', value));
  const std::vector<char*> argv = pointers_to(arguments);
  std::vector<char*> envp = pointers_to(variables);
  environ = envp.data();

  // Found beforehand, so that the listener's first exec is the command's.
  const std::string program =
      find_program(launch.argv[0], search_path_of(launch.environment), ".").value_or(launch.argv[0]);

  if (!exec_listener) exec_listener = confinement.watch_files();
  channel.send({.kind = Message::Kind::ready, .descriptor = std::move(exec_listener)});
  const std::optional<Message> start = channel.receive();
  if (!start) ::_exit(exit_code::cannot_start);
  if (start->value != 0 && ::setpgid(0, 0) == 0) ::tcsetpgrp(STDIN_FILENO, ::getpid());
  signals.restore();
  ::execvp(program.c_str(), argv.data());
  channel.send({Message::Kind::exec_failed, exec_error(launch, errno)});
  ::_exit(exit_code::not_found);
} catch (const std::exception& failure) {
  fail_set_up(channel, failure);
}

}  // namespace

pid_t spawn_command(Confinement& confinement, const InheritedSignals& signals, const Channel& channel) {
  // execvp puts a copy of the argument list on the stack.
  const std::size_t stack_size =
      (std::size_t{512} << 10) + confinement.launch().argv.size() * sizeof(char*) * 2;
  const std::unique_ptr<char[]> stack(new char[stack_size]);
  std::function<void()> body = [&] { confine_and_exec(confinement, signals, channel); };
  const auto enter = [](void* function) {
    (*static_cast<std::function<void()>*>(function))();
    return 0;
  };
  char** const own_environment = environ;
  const pid_t command = ::clone(enter, stack.get() + stack_size, CLONE_VM | CLONE_VFORK | SIGCHLD, &body);
  environ = own_environment;
  if (command < 0) throw system_error("start a process", errno, "raise the limit on processes (ulimit -u)");
  return command;
}

}  // namespace sbx
