#include "core/sys/fd.hpp"

#include <poll.h>
#include <sys/syscall.h>

namespace sbx {

bool close_descriptors(unsigned first, unsigned last, unsigned flags) {
  return ::syscall(__NR_close_range, first, last, flags) == 0;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = retry([&] { return ::write(fd, bytes.data(), bytes.size()); });
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      // An inherited stream may have been left non-blocking.
      pollfd writable{fd, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace sbx
