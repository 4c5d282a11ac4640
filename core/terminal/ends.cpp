#include "core/terminal/ends.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <cstdlib>

#include "core/base/error.hpp"

namespace sbx {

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
