#include "backends/wrapped/helper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <tuple>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/model/outcome.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"
#include "core/sys/spawn.hpp"

namespace sbx {

int inheritable_file(std::string_view content) {
  Fd file = memory_file(content);
  ::fcntl(file.get(), F_SETFD, 0);
  return file.release();
}

HelperOutput::HelperOutput(Strings variables)
    : variables_(std::move(variables)), file_(::memfd_create("helper", MFD_CLOEXEC)) {
  if (!file_) throw system_error("make a file in memory", errno);
}

void HelperOutput::exec(Strings argv) const {
  // The standard streams may be closed, so that this takes the place of one.
  ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(file_.get(), stream);
  Strings variables = variables_;
  ::execve(argv[0].c_str(), pointers_to(argv).data(), pointers_to(variables).data());
  write_all(file_.get(), cat("cannot execute ", argv[0], ": ", std::strerror(errno)));
  ::_exit(exit_code::cannot_start);
}

pid_t HelperOutput::start(const Strings& argv, const std::vector<int>& kept) const {
  std::vector<int> needed = kept;
  needed.push_back(fd());
  return try_spawn({.kept = needed}, [&] {
    for (const int descriptor : kept) ::fcntl(descriptor, F_SETFD, 0);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    std::ignore = ::chdir("/");
    exec(argv);
  });
}

bool HelperOutput::succeeds(const Strings& argv) const {
  const pid_t child = start(argv);
  constexpr int timeout_ms = 30'000;
  const Fd process(static_cast<int>(child > 0 ? ::syscall(__NR_pidfd_open, child, 0) : -1));
  if (pollfd end{process.get(), POLLIN, 0}; process && ::poll(&end, 1, timeout_ms) == 0)
    ::kill(child, SIGKILL);
  return child > 0 && await_child(child) == 0;
}

std::string HelperOutput::complaint(const std::string& program, int wait_status) const {
  ::lseek(file_.get(), 0, SEEK_SET);
  const std::string all = read_all(file_.get(), 1 << 20).value_or("");
  std::string_view last;
  for (const std::string_view line : split(all, '\n')) {
    // Docker ends with a pointer to its help, and firejail with the news that its child has gone.
    const bool is_epilogue =
        mentions(line, " --help'") || mentions(line, "cannot sync with peer") || line.starts_with("Peer ");
    if (!trim(line).empty() && !is_epilogue) last = trim(line);
  }
  return last.empty() ? cat(program, " ended with wait status ", wait_status) : std::string(last);
}

}  // namespace sbx
