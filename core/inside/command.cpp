#include "core/inside/command.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

#include <cstdlib>
#include <memory>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/inside/watcher.hpp"
#include "core/model/outcome.hpp"
#include "core/sys/files.hpp"
#include "core/sys/landlock.hpp"
#include "core/sys/program.hpp"
#include "core/sys/spawn.hpp"

namespace sbx {
namespace {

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

// Gives the seccomp listener, if there is one.
Fd confine(const Confinement& confinement, const std::vector<int>& extra_streams) {
  landlock::Ruleset ruleset(confinement.governs_files, confinement.denies_tcp);
  for (const auto& [path, rights] : confinement.paths) ruleset.allow(path, rights);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ruleset.allow_stream(stream);
  for (const int stream : extra_streams) ruleset.allow_stream(stream);
  drop_privileges(confinement.run_as);
  ruleset.enforce();
  return install_filter(confinement.filter);
}

// The last steps of every backend. It never returns, but if that were declared, ASan would object to its
// stack.
void confine_and_exec(const Launch& launch, const InheritedSignals& signals,
                      const ChannelToSupervisor& supervisor) noexcept try {
  if (launch.own_session && ::setsid() < 0) throw system_error("start a session", errno);
  close_all_but(launch.streams.extra, Closing::at_exec);
  Fd listener = launch.confinement ? confine(*launch.confinement, launch.streams.extra) : Fd();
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
  // Last, since any call that names a file would now wait for a listener that the supervisor does not have
  // yet.
  if (launch.confinement && !listener) listener = install_file_watch(launch.confinement->filter);

  supervisor.send(from_init::Ready{std::move(listener)});
  const std::optional<to_init::Start> start = supervisor.receive_only<to_init::Start>();
  if (!start) ::_exit(exit_code::cannot_start);
  if (start->takes_terminal && ::setpgid(0, 0) == 0) ::tcsetpgrp(STDIN_FILENO, ::getpid());
  signals.restore();
  ::execvp(program.c_str(), argv.data());
  supervisor.send(from_init::ExecFailed{exec_error(launch, errno)});
  ::syscall(SYS_exit_group, exit_code::not_found);
} catch (const std::exception& failure) {
  fail_set_up(supervisor, failure);
}

}  // namespace

pid_t spawn_command(const Launch& launch, const InheritedSignals& signals,
                    const ChannelToSupervisor& supervisor) {
  // execvp puts a copy of the argument list on the stack.
  const std::size_t stack_size = (std::size_t{512} << 10) + launch.argv.size() * sizeof(char*) * 2;
  const std::unique_ptr<char[]> stack(new char[stack_size]);
  std::function<void()> body = [&] { confine_and_exec(launch, signals, supervisor); };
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
