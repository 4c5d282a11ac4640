#include "core/sys/streams.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>

#include <array>
#include <cstdlib>
#include <tuple>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Descriptors are given out lowest first.
    if (::fcntl(stream, F_GETFD) < 0) Fd(::open("/dev/null", O_RDONLY | O_CLOEXEC)).release();
  }
}

void release_standard_streams() {
  const Fd nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!nothing) return;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) {
    // Nobody waits for a terminal to be closed, and a backend may be relaying it.
    if (::isatty(stream) == 0) ::dup2(nothing.get(), stream);
  }
}

Fd open_controlling_terminal() { return Fd(::open("/dev/tty", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)); }

StreamEnds open_output_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0)
    throw system_error("make a pipe", errno, "raise the limit on open files (ulimit -n)");
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Fd(ends[0]), Fd(ends[1])};
}

StreamEnds open_pseudo_terminal() {
  Fd ours(::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  Fd theirs(ours && ::unlockpt(ours.get()) == 0
                ? ::ioctl(ours.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)
                : -1);
  return {std::move(ours), std::move(theirs)};
}

void close_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::close(stream);
}

std::optional<std::string> path_of_stream(int stream) {
  const std::optional<std::string> path = read_link(cat("/proc/self/fd/", stream));
  const auto found = path ? link_status_of(*path) : std::nullopt;
  struct stat status {};
  const bool is_same = found && ::fstat(stream, &status) == 0 && found->st_dev == status.st_dev &&
                       found->st_ino == status.st_ino;
  return is_same ? path : std::nullopt;
}

void give_pipes_to(const Identity& user) {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    struct statfs kind {};
    if (::fstatfs(stream, &kind) == 0 && kind.f_type == PIPEFS_MAGIC)
      std::ignore = ::fchown(stream, user.uid, user.gid);
  }
}

std::optional<struct stat> status_of_stream(int stream) {
  struct stat status {};
  return ::fcntl(stream, F_GETFD) == 0 && ::fstat(stream, &status) == 0 ? std::optional(status)
                                                                        : std::nullopt;
}

}  // namespace sbx
