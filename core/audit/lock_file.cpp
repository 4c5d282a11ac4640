#include "core/audit/lock_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <thread>

#include "core/audit/database.hpp"
#include "core/base/digest.hpp"
#include "core/base/path.hpp"

namespace sbx {
namespace {

constexpr off_t writers_byte = 0;
constexpr int lock_file_flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

std::string lock_path(const std::string& directory) { return join_path(directory, "audit.lock"); }

off_t byte_of_run(std::string_view run) { return 1 + std::stoll(sha256_hex(run).substr(0, 15), nullptr, 16); }

struct flock one_byte(short type, off_t byte) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

// Locks of the open file, not of the process, so that one process can both run commands and list them.
bool set_lock(const Fd& file, short type, off_t byte) {
  const struct flock lock = one_byte(type, byte);
  return ::fcntl(file.get(), F_OFD_SETLK, &lock) == 0;
}

}  // namespace

LockFile LockFile::for_writing(const std::string& directory) {
  const std::string path = lock_path(directory);
  Fd file(::open(path.c_str(), O_RDWR | lock_file_flags));
  if (!file && errno == ENOENT) {
    file.reset(::open(path.c_str(), O_RDWR | O_CREAT | lock_file_flags, 0600));
    if (file) ::fchmod(file.get(), 0600);
  }
  if (!file) {
    const int reason = errno;
    throw log_access_error(log_path(directory), reason);
  }
  return {std::move(file), log_path(directory)};
}

LockFile LockFile::for_reading(const std::string& directory) {
  return {Fd(::open(lock_path(directory).c_str(), O_RDONLY | lock_file_flags)), log_path(directory)};
}

void LockFile::mark_alive(std::string_view run) const {
  if (!set_lock(file_, F_RDLCK, byte_of_run(run))) throw log_access_error(log_, errno);
}

bool LockFile::is_alive(std::string_view run) const {
  struct flock lock = one_byte(F_WRLCK, byte_of_run(run));
  return file_ && ::fcntl(file_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

// Polls, because a blocking lock has no timeout, and its holder may have been stopped.
LockFile::Turn::Turn(const LockFile& file, Duration timeout) : file_(file) {
  constexpr std::chrono::microseconds longest_pause(2000);
  sigset_t stops{};
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) ::sigaddset(&stops, signal);
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (std::chrono::microseconds pause(50);;) {
    // Ctrl-Z waits until the turn is over, or it would hold up every run.
    ::sigprocmask(SIG_BLOCK, &stops, &signals_before_);
    if (set_lock(file.file_, F_WRLCK, writers_byte)) return;
    const int reason = errno;
    ::sigprocmask(SIG_SETMASK, &signals_before_, nullptr);
    if (reason != EAGAIN && reason != EACCES && reason != EINTR) throw log_access_error(file.log_, reason);
    if (std::chrono::steady_clock::now() > deadline) throw locked_log_error(file.log_);
    std::this_thread::sleep_for(pause);
    pause = std::min(2 * pause, longest_pause);
  }
}

LockFile::Turn::~Turn() {
  set_lock(file_.file_, F_UNLCK, writers_byte);
  ::sigprocmask(SIG_SETMASK, &signals_before_, nullptr);
}

}  // namespace sbx
