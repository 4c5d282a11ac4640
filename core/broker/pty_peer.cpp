#include "core/broker/pty_peer.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "core/base/text.hpp"
#include "core/sys/fd.hpp"
#include "core/sys/files.hpp"
#include "core/sys/procfs.hpp"

namespace sbx {
namespace {

std::string describe_descriptor(const Notification& request) {
  return read_file(cat("/proc/", request.pid(), "/fdinfo/", request.int_argument(0))).value_or("");
}

// The terminals that /dev/ptmx makes. Each mount of devpts numbers its own from 0.
class Terminals {
 public:
  // The number of the master that the call names, if it is one of these. One reading describes one file.
  std::string number_held_by(const Notification& request) const {
    const std::string theirs = describe_descriptor(request);
    const bool is_same_device = !field_of(description_, "mnt_id:").empty() &&
                                field_of(theirs, "mnt_id:") == field_of(description_, "mnt_id:") &&
                                field_of(theirs, "ino:") == field_of(description_, "ino:");
    return is_same_device ? std::string(field_of(theirs, "tty-index:")) : "";
  }

  // Does not open the device. It stays this terminal, even if another gets its number.
  Fd locate(const std::string& number) const {
    // A ptmx inside a devpts serves that one; any other serves the pts beside it.
    struct statfs kind {};
    struct stat maker {};
    struct stat terminal {};
    Fd node(::open(cat("/dev/pts/", number).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    const bool is_its_own = node && ::fstatfs(maker_.get(), &kind) == 0 &&
                            ::fstat(maker_.get(), &maker) == 0 && ::fstat(node.get(), &terminal) == 0 &&
                            (kind.f_type == DEVPTS_SUPER_MAGIC ? maker.st_dev == terminal.st_dev
                                                               : real_path("/dev/ptmx") == "/dev/ptmx");
    return is_its_own ? std::move(node) : Fd();
  }

 private:
  // While it is open, no other mount can get the same id.
  Fd maker_{::open("/dev/ptmx", O_PATH | O_CLOEXEC)};
  std::string description_ = read_file(cat("/proc/self/fdinfo/", maker_.get())).value_or("");
};

// Another thread may close the master at any time, and its number then go to a stranger. So the node is
// located first, and the master looked at again afterwards: a node can be opened only while its own master
// lives, and if that outlasts the second look, the number meant no other terminal during it.
Fd locate_peer(const Notification& request) {
  const Terminals terminals;
  const std::string number = terminals.number_held_by(request);
  Fd node = number.empty() ? Fd() : terminals.locate(number);
  // While the call waits, its process id is nobody else's.
  const bool is_proven = node && terminals.number_held_by(request) == number && request.is_waiting();
  return is_proven ? std::move(node) : Fd();
}

}  // namespace

void open_pty_peer(Notification call) {
  const Fd node = locate_peer(call);
  if (!node) return call.proceed();
  const auto flags = static_cast<int>(call.argument(2));
  const Fd peer(::open(cat("/proc/self/fd/", node.get()).c_str(),
                       (flags & (O_ACCMODE | O_NONBLOCK)) | O_NOCTTY | O_CLOEXEC));
  peer ? call.return_descriptor(peer, (flags & O_CLOEXEC) != 0) : call.fail(errno);
}

}  // namespace sbx
