#include "core/sys/host_process.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <cstring>

#include "core/sys/files.hpp"
#include "core/sys/program.hpp"
#include "core/sys/spawn.hpp"

namespace sbx {
namespace {

constexpr off_t most_output = 1 << 20;

std::string output_in(const Fd& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get(), most_output).value_or("");
}

}  // namespace

HostProcess::HostProcess(HostProgram program, std::string_view input, Duration timeout)
    : out_(memory_file("")), err_(memory_file("")), deadline_(std::chrono::steady_clock::now() + timeout) {
  const Fd in = memory_file(input);
  pid_ = spawn({.streams = {in.get(), out_.get(), err_.get()}, .starts_session = true}, [&program] {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    Strings variables;
    for (const auto& [name, value] : program.environment) variables.push_back(cat(name, '=', value));
    if (::chdir("/") == 0)
      ::execve(program.argv[0].c_str(), pointers_to(program.argv).data(), pointers_to(variables).data());
    write_all(STDERR_FILENO, cat("cannot execute ", program.argv[0], ": ", std::strerror(errno)));
    ::_exit(1);
  });
}

HostProcess::~HostProcess() {
  if (pid_ < 0) return;
  ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
  await_child(pid_);
}

std::optional<HostResult> HostProcess::result() {
  int status = -1;
  const bool has_ended = ::waitpid(pid_, &status, WNOHANG | __WALL) != 0;
  const bool is_late = std::chrono::steady_clock::now() > deadline_;
  if (!has_ended && !is_late &&
      ::lseek(out_.get(), 0, SEEK_CUR) + ::lseek(err_.get(), 0, SEEK_CUR) <= most_output)
    return std::nullopt;
  if (has_ended) pid_ = -1;
  const std::string errors(trim(output_in(err_)));
  return HostResult{status == 0, !has_ended && is_late, output_in(out_),
                    errors.substr(errors.rfind('\n') + 1, 200)};
}

HostResult HostProcess::await() {
  for (;; ::usleep(500)) {
    if (std::optional<HostResult> ended = result()) return *ended;
  }
}

}  // namespace sbx
