#include "core/supervisor/relay.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <climits>
#include <csignal>

#include "core/base/error.hpp"
#include "core/sys/streams.hpp"

namespace sbx {
namespace {

constexpr std::size_t largest_read = 64 << 10;

bool is_same_file(int first, int second) {
  struct stat a {
  }, b{};
  return ::fstat(first, &a) == 0 && ::fstat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// Not one that merely holds the place of a closed stream.
bool is_open_stream(int stream) { return ::fcntl(stream, F_GETFD) == 0; }

void copy_window_size(int from, int to) {
  winsize size{};
  if (::ioctl(from, TIOCGWINSZ, &size) == 0) ::ioctl(to, TIOCSWINSZ, &size);
}

StreamEnds make_terminal_like(int model, bool takes_keys) {
  auto [ours, theirs] = open_pseudo_terminal();
  termios modes{};
  if (!theirs || ::tcgetattr(model, &modes) != 0)
    throw system_error("make a pseudo-terminal", errno, "send the output to a file or pipe");
  // Unless we make it raw, the real terminal turns line ends itself.
  if (!takes_keys) modes.c_oflag &= ~static_cast<tcflag_t>(OPOST);
  ::tcsetattr(theirs.get(), TCSANOW, &modes);
  copy_window_size(model, theirs.get());
  return {std::move(ours), std::move(theirs)};
}

}  // namespace

bool StreamRelay::can_lend_terminal() {
  return is_same_file(STDIN_FILENO, STDOUT_FILENO) && ::tcgetpgrp(STDIN_FILENO) == ::getpgrp();
}

StreamRelay::StreamRelay(Filter filter) : filter_(std::move(filter)) {
  streams_.has_own_terminal = can_lend_terminal();
  if (is_open_stream(STDOUT_FILENO))
    streams_.standard[1] = add_output(STDOUT_FILENO, streams_.has_own_terminal);
  // One path for both keeps their order.
  const bool is_shared = !outputs_.empty() && is_same_file(STDOUT_FILENO, STDERR_FILENO);
  if (is_open_stream(STDERR_FILENO))
    streams_.standard[2] = is_shared ? streams_.standard[1] : add_output(STDERR_FILENO, false);
  if (streams_.has_own_terminal) {
    streams_.standard[0] = streams_.standard[1];
    keys_ = {STDIN_FILENO, outputs_[0].from, largest_read};
  }
}

int StreamRelay::add_output(int stream, bool takes_keys) {
  auto [ours, theirs] = ::isatty(stream) != 0 ? make_terminal_like(stream, takes_keys) : open_output_pipe();
  struct stat target {};
  const bool is_file = ::fstat(stream, &target) == 0 && S_ISREG(target.st_mode);
  outputs_.push_back({ours.get(), stream, is_file ? largest_read : PIPE_BUF, std::move(ours)});
  return commands_ends_.emplace_back(std::move(theirs)).get();
}

// In the background the keyboard is the shell's.
bool StreamRelay::claim_keyboard() {
  if (keys_.from < 0 || has_ended_ || outputs_[0].from < 0 || ::tcgetpgrp(keys_.from) != ::getpgrp())
    return false;
  if (termios modes{}; !modes_to_restore_ && ::tcgetattr(keys_.from, &modes) == 0) {
    modes_to_restore_ = modes;
    ::cfmakeraw(&modes);
    ::tcsetattr(keys_.from, TCSADRAIN, &modes);
    take_signal(SIGWINCH);
  }
  return true;
}

void StreamRelay::pause() {
  if (modes_to_restore_) ::tcsetattr(STDIN_FILENO, TCSADRAIN, &*modes_to_restore_);
  modes_to_restore_.reset();
}

// The raw terminal has told nobody else, and a calling script goes on unless it is interrupted too.
void StreamRelay::died_of(int signal) {
  if (signal == SIGINT && saw_interrupt_key_) ::kill(0, SIGINT);
}

bool StreamRelay::take_signal(int signal) {
  if (signal != SIGWINCH) return false;
  for (const Flow& flow : outputs_) copy_window_size(flow.to, flow.from);
  // A terminal of its own tells the command itself.
  return streams_.has_own_terminal;
}

std::optional<Duration> StreamRelay::add_waits(std::vector<pollfd>& waits) {
  const auto wait_of = [](const Flow& flow) {
    return flow.is_waiting_to_write() ? pollfd{flow.to, POLLOUT, 0} : pollfd{flow.from, POLLIN, 0};
  };
  for (const Flow& flow : outputs_) waits.push_back(wait_of(flow));
  if (claim_keyboard()) {
    waits.push_back(wait_of(keys_));
    return std::nullopt;
  }
  // No signal says that a running job has been brought to the foreground.
  return keys_.from >= 0 ? std::optional(Duration(200)) : std::nullopt;
}

void StreamRelay::work(std::span<const pollfd> waits) {
  for (std::size_t i = 0; i < waits.size(); ++i) {
    Flow& flow = i < outputs_.size() ? outputs_[i] : keys_;
    if (waits[i].revents != 0) flow.is_waiting_to_write() ? write_to(flow) : read_from(flow);
  }
}

void StreamRelay::read_from(Flow& flow) {
  std::array<char, largest_read> buffer;
  const ssize_t size = ::read(flow.from, buffer.data(), buffer.size());
  // More than a pipe holds comes from a process that a session has spared.
  constexpr Bytes most_after_end = 2 << 20;
  if (size > 0 && has_ended_) read_after_end_ += size;
  if (size > 0 && read_after_end_ <= most_after_end) {
    const std::string_view bytes(buffer.data(), size);
    flow.pending = &flow == &keys_ ? bytes : filter_(flow.to, bytes);
    flow.sent = 0;
    if (&flow == &keys_ && modes_to_restore_)
      saw_interrupt_key_ =
          saw_interrupt_key_ || contains(bytes, static_cast<char>(modes_to_restore_->c_cc[VINTR]));
  } else if (size == 0 || errno != EAGAIN || has_ended_) {
    // Linux reports a pseudo-terminal whose last user has gone as EIO, not as an end of file.
    flow.from = -1;
  }
}

void StreamRelay::write_to(Flow& flow) {
  const std::string_view rest = std::string_view(flow.pending).substr(flow.sent, flow.largest_write);
  const ssize_t size = ::write(flow.to, rest.data(), rest.size());
  if (size >= 0) {
    flow.sent += static_cast<std::size_t>(size);
  } else if (errno != EAGAIN) {
    if (&flow != &keys_ && errno != EPIPE && (errno != EIO || flow.largest_write == largest_read))
      write_error_ = errno;
    // With our end closed, the command gets its SIGPIPE or hang-up.
    flow = {};
  }
}

std::vector<Fd> StreamRelay::take_outputs() {
  std::vector<Fd> ends;
  for (Flow& flow : outputs_) ends.push_back(std::move(flow.owned));
  outputs_.clear();
  return ends;
}

bool StreamRelay::drain() {
  has_ended_ = true;
  bool is_drained = true;
  for (Flow& flow : outputs_) {
    while (flow.from >= 0 && !flow.is_waiting_to_write()) read_from(flow);
    is_drained = is_drained && !flow.is_waiting_to_write();
  }
  if (is_drained) pause();
  return is_drained;
}

}  // namespace sbx
