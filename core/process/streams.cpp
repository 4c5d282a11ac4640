#include "core/process/streams.hpp"

#include <fcntl.h>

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

}  // namespace sbx
