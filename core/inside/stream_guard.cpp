#include "core/inside/stream_guard.hpp"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "backends/common/launch.hpp"
#include "core/inside/mounts.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"

namespace sbx::native {
namespace {

constexpr std::array standard_streams{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};

std::string descriptor_path(int fd) { return cat("/proc/self/fd/", fd); }

// Not one that merely holds the place of a closed stream.
std::optional<struct stat> status_of_stream(int stream) {
  struct stat status {};
  return ::fcntl(stream, F_GETFD) == 0 && ::fstat(stream, &status) == 0 ? std::optional(status)
                                                                        : std::nullopt;
}

bool is_input_file(int stream) {
  const auto status = status_of_stream(stream);
  return status && S_ISREG(status->st_mode) && (::fcntl(stream, F_GETFL) & O_ACCMODE) == O_RDONLY;
}

}  // namespace

bool StreamGuard::has_input_file() { return std::ranges::any_of(standard_streams, is_input_file); }

void StreamGuard::reopen_input_files(const FileView& files) {
  for (const int stream : standard_streams) {
    const std::optional<std::string> path = is_input_file(stream) ? path_of_stream(stream) : std::nullopt;
    if (!path) continue;
    if (const PathRule* rule = files.rule_for(*path); rule != nullptr && rule->access == Access::write)
      continue;

    const Fd mount = read_only_clone(open_without_links(AT_FDCWD, *path).get());
    Fd copy(mount ? ::open(descriptor_path(mount.get()).c_str(), O_RDONLY | O_CLOEXEC) : -1);
    // A file that we may not open again is not ours, and so its mode is not ours to change.
    if (!copy || ::lseek(copy.get(), ::lseek(stream, 0, SEEK_CUR), SEEK_SET) < 0) continue;
    Fd original(::fcntl(stream, F_DUPFD_CLOEXEC, 0));
    ::dup2(copy.get(), stream);
    reopened_.push_back({std::move(original), std::move(copy)});
  }
}

void StreamGuard::reopen_null_devices() {
  for (const int stream : standard_streams) {
    const auto status = status_of_stream(stream);
    if (!status || !S_ISCHR(status->st_mode) || status->st_rdev != makedev(1, 3)) continue;
    const Fd copy(::open("/dev/null", (::fcntl(stream, F_GETFL) & O_ACCMODE) | O_CLOEXEC));
    if (copy) ::dup2(copy.get(), stream);
  }
}

void StreamGuard::return_offsets() const {
  for (const auto& [original, copy] : reopened_)
    ::lseek(original.get(), ::lseek(copy.get(), 0, SEEK_CUR), SEEK_SET);
}

}  // namespace sbx::native
