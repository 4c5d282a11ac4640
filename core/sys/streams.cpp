#include "core/sys/streams.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <cstdlib>

#include "core/base/error.hpp"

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

void adopt_streams(const Streams& streams) {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (streams.standard[stream] != stream) ::dup2(streams.standard[stream], stream);
  }
  for (const int fd : streams.to_close) ::close(fd);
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

}  // namespace sbx
