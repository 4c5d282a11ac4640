#include "core/jobs/queue.hpp"

#include <fcntl.h>

#include <chrono>

#include "core/base/error.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

// The first byte is held while a turn is taken, the next ones are turns, and the rest tickets by time.
constexpr off_t deciding_byte = 0, first_turn = 1, first_ticket = 1 << 20;

bool lock_byte(const Fd& file, off_t byte, short type = F_WRLCK, int command = F_OFD_SETLK) {
  const struct flock lock { .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };
  return retry([&] { return ::fcntl(file.get(), command, &lock); }) == 0;
}

std::uint64_t count_locked(const Fd& file, off_t begin, off_t end, std::uint64_t enough) {
  struct flock lock {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = begin, .l_len = end - begin
  };
  if (begin >= end || enough == 0 || ::fcntl(file.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
    return 0;
  const std::uint64_t before = count_locked(file, begin, lock.l_start, enough - 1);
  return 1 + before + count_locked(file, lock.l_start + 1, end, enough - 1 - before);
}

}  // namespace

QueuePlace::QueuePlace(const std::string& state_dir) {
  make_directories(state_dir);
  file_.reset(::open((state_dir + "/queue.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  ticket_ =
      first_ticket + std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  while (!lock_byte(file_, ticket_)) {
    if (errno != EAGAIN) throw system_error("join the queue of background runs", errno, "check " + state_dir);
    ++ticket_;
  }
}

bool QueuePlace::take_turn(std::uint64_t limit) {
  if (limit != 0 && count_locked(file_, first_ticket, ticket_, 1) != 0) return false;
  if (!lock_byte(file_, deciding_byte, F_WRLCK, F_OFD_SETLKW))
    throw system_error("lock the queue of background runs", errno);
  const bool has_turn = limit == 0 || count_locked(file_, first_turn, first_ticket, limit) < limit;
  for (off_t turn = first_turn; has_turn && turn < first_ticket && !lock_byte(file_, turn);) ++turn;
  if (has_turn) lock_byte(file_, ticket_, F_UNLCK);
  lock_byte(file_, deciding_byte, F_UNLCK);
  return has_turn;
}

}  // namespace sbx
